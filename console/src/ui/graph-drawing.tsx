import { graphlib, layout } from '@dagrejs/dagre';
import { type ReactNode, useMemo } from 'react';
import { t } from '../lib/text.ts';
import type { Tone } from './status.tsx';
import './graph.css';

export interface GraphNode {
  id: string;
  label: string;
  tone?: Tone;
  /** Set for a node that only marks a start or an end. */
  isRound?: boolean;
}

export interface GraphEdge {
  from: string;
  to: string;
  isStrong?: boolean;
  isDashed?: boolean;
}

export interface GraphProps {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

interface Point {
  x: number;
  y: number;
}

type Box = Point & { width: number; height: number };

/** The width of a label in a monospaced font, where a CJK character takes two columns. */
function widthOf(text: string): number {
  return 7.2 * text.replace(/[\u2e80-\uffff]/g, '  ').length;
}

function curveThrough([first, ...rest]: Point[]): string {
  const bends = rest.slice(0, -1).map(({ x, y }, index) => {
    const next = rest[index + 1] as Point;
    const to = index === rest.length - 2 ? next : { x: (x + next.x) / 2, y: (y + next.y) / 2 };
    return `Q${x},${y} ${to.x},${to.y}`;
  });
  return `M${first?.x},${first?.y} ${bends.join(' ')}`;
}

function loopOn({ x, y, width }: Box): string {
  return `M${x + width / 2},${y - 6} c26,-14 26,26 0,12`;
}

function arrange({ nodes, edges }: GraphProps): { boxes: Box[]; curves: string[]; width: number; height: number } {
  const graph = new graphlib.Graph().setGraph({ ranksep: 34, nodesep: 20, marginx: 24, marginy: 12 });
  for (const { id, label } of nodes) graph.setNode(id, { width: widthOf(label) + 28, height: 28 });
  for (const { from, to } of edges) if (from !== to) graph.setEdge(from, to, {});
  layout(graph);
  return {
    ...(graph.graph() as Box),
    boxes: nodes.map(({ id }) => graph.node(id) as Box),
    curves: edges.map(({ from, to }) =>
      from === to
        ? loopOn(graph.node(from) as Box)
        : curveThrough((graph.edge(from, to) as { points: Point[] }).points),
    ),
  };
}

export default function GraphDrawing({ nodes, edges }: GraphProps): ReactNode {
  const { boxes, curves, width, height } = useMemo(() => arrange({ nodes, edges }), [nodes, edges]);
  return (
    <svg className="graph" viewBox={`0 0 ${width} ${height}`} width={width} role="img" aria-label={t('Graph')}>
      {['strong', 'faint'].map((kind) => (
        <marker
          key={kind}
          id={kind}
          className={kind}
          viewBox="0 0 8 8"
          refX={7}
          refY={4}
          markerWidth={7}
          markerHeight={7}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0,0 L8,4 L0,8 z" />
        </marker>
      ))}
      {edges.map(({ isStrong, isDashed }, index) => {
        const kind = isStrong ? 'strong' : 'faint';
        return (
          <path
            key={index}
            className={kind}
            d={curves[index]}
            markerEnd={`url(#${kind})`}
            strokeDasharray={isDashed ? '3 3' : undefined}
          />
        );
      })}
      {nodes.map(({ id, label, tone, isRound }, index) => {
        const { x, y, width, height } = boxes[index] as Box;
        return (
          <g key={id} data-tone={tone}>
            <rect x={x - width / 2} y={y - height / 2} width={width} height={height} rx={isRound ? height / 2 : 6} />
            <text x={x} y={y}>
              {label}
            </text>
          </g>
        );
      })}
    </svg>
  );
}

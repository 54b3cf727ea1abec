import { graphlib, layout } from '@dagrejs/dagre';
import { type ReactNode, useEffect, useMemo } from 'react';
import type { RunGraph } from '../../../../src/lib/contracts/console.ts';
import type { RunView } from '../../../../src/lib/contracts/runs.ts';
import { LIVE_MS, useGet } from '../../lib/api.ts';
import { t } from '../../lib/text.ts';
import { Section } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { toneOf } from '../../ui/status.tsx';

const MAX_STEPS_LISTED = 12;

interface Point {
  x: number;
  y: number;
}

type Box = Point & { width: number; height: number };

function labelOf(node: string): string {
  return node === '__start__' ? t('start') : node === '__end__' ? t('end') : node;
}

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

function arrange({ nodes, edges }: RunGraph): { boxes: Box[]; curves: string[]; width: number; height: number } {
  const graph = new graphlib.Graph().setGraph({ ranksep: 34, nodesep: 20, marginx: 24, marginy: 12 });
  for (const node of nodes) graph.setNode(node, { width: widthOf(labelOf(node)) + 28, height: 28 });
  for (const { from, to } of edges) if (from !== to) graph.setEdge(from, to, {});
  layout(graph);
  return {
    ...(graph.graph() as Box),
    boxes: nodes.map((node) => graph.node(node) as Box),
    curves: edges.map(({ from, to }) =>
      from === to
        ? loopOn(graph.node(from) as Box)
        : curveThrough((graph.edge(from, to) as { points: Point[] }).points),
    ),
  };
}

function Drawing({ graph, status }: { graph: RunGraph; status: string }): ReactNode {
  const { boxes, curves, width, height } = useMemo(() => arrange(graph), [graph]);
  const { nodes, edges, path: steps, truncated } = graph;
  const pathText = [
    ...(truncated || steps.length > MAX_STEPS_LISTED ? ['…'] : []),
    ...steps.slice(-MAX_STEPS_LISTED).map((step) => step.map(labelOf).join(' + ')),
  ].join(' → ');
  return (
    <>
      <svg className="graph" viewBox={`0 0 ${width} ${height}`} width={width} role="img" aria-label={t('Graph')}>
        {['taken', 'untaken'].map((kind) => (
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
        {edges.map(({ from, to, conditional }, index) => {
          const kind = steps.some((step, at) => step.includes(from) && steps[at + 1]?.includes(to))
            ? 'taken'
            : 'untaken';
          return (
            <path
              key={index}
              className={kind}
              d={curves[index]}
              markerEnd={`url(#${kind})`}
              strokeDasharray={conditional && kind === 'untaken' ? '3 3' : undefined}
            />
          );
        })}
        {nodes.map((node, index) => {
          const { x, y, width, height } = boxes[index] as Box;
          const visited = steps.some((step) => step.includes(node));
          const tone = steps.at(-1)?.includes(node) ? toneOf(status) : visited ? 'busy' : undefined;
          return (
            <g key={node} data-tone={tone}>
              <rect
                x={x - width / 2}
                y={y - height / 2}
                width={width}
                height={height}
                rx={node.startsWith('__') ? height / 2 : 6}
              />
              <text x={x} y={y}>
                {labelOf(node)}
              </text>
            </g>
          );
        })}
      </svg>
      <p className="way">{pathText}</p>
    </>
  );
}

export default function Graph({ run: { run_id, status, ended_at } }: { run: RunView }): ReactNode {
  const graph = useGet('GET /runs/{id}/graph', { id: run_id, every: () => status === 'running' && LIVE_MS });
  const { refetch, isSuccess } = graph;
  useEffect(() => void (isSuccess && refetch()), [refetch, isSuccess, status, ended_at]);
  return (
    <Section title={t('Path taken')}>
      <Loaded query={graph}>{(graph) => <Drawing graph={graph} status={status} />}</Loaded>
    </Section>
  );
}

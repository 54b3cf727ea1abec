import { type ReactNode, useEffect } from 'react';
import type { RunGraph } from '../../../../src/lib/contracts/console.ts';
import type { RunView } from '../../../../src/lib/contracts/runs.ts';
import { LIVE_MS, useGet } from '../../lib/api.ts';
import { t } from '../../lib/text.ts';
import { Graph } from '../../ui/graph.tsx';
import { Section } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { toneOf } from '../../ui/status.tsx';

const MAX_STEPS_LISTED = 12;

function labelOf(node: string): string {
  return node === '__start__' ? t('start') : node === '__end__' ? t('end') : node;
}

function Drawing({ graph, status }: { graph: RunGraph; status: string }): ReactNode {
  const { nodes, edges, path: steps, truncated } = graph;
  const pathText = [
    ...(truncated || steps.length > MAX_STEPS_LISTED ? ['…'] : []),
    ...steps.slice(-MAX_STEPS_LISTED).map((step) => step.map(labelOf).join(' + ')),
  ].join(' → ');
  return (
    <>
      <Graph
        nodes={nodes.map((id) => {
          const visited = steps.some((step) => step.includes(id));
          const tone = steps.at(-1)?.includes(id) ? toneOf(status) : visited ? 'busy' : undefined;
          return { id, label: labelOf(id), tone, isRound: id.startsWith('__') };
        })}
        edges={edges.map(({ from, to, conditional }) => {
          const isTaken = steps.some((step, at) => step.includes(from) && steps[at + 1]?.includes(to));
          return { from, to, isStrong: isTaken, isDashed: conditional && !isTaken };
        })}
      />
      <p className="way">{pathText}</p>
    </>
  );
}

export function RunPath({ run: { run_id, status, ended_at } }: { run: RunView }): ReactNode {
  const graph = useGet('GET /runs/{id}/graph', { id: run_id, every: () => status === 'running' && LIVE_MS });
  const { refetch, isSuccess } = graph;
  useEffect(() => void (isSuccess && refetch()), [refetch, isSuccess, status, ended_at]);
  return (
    <Section title={t('Path taken')}>
      <Loaded query={graph}>{(graph) => <Drawing graph={graph} status={status} />}</Loaded>
    </Section>
  );
}

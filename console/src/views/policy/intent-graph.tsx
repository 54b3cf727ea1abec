import type { ReactNode } from 'react';
import type { PolicyScope } from '../../../../src/lib/contracts/policy.ts';
import { t } from '../../lib/text.ts';
import { Graph, type GraphEdge, type GraphNode } from '../../ui/graph.tsx';

// No intent can have a space in its name.
const [START, ANY] = [' start', ' any'];

/** Which intent may follow which. One that any may follow points to a single node, in place of every other. */
export function IntentGraph({ start, intents }: PolicyScope): ReactNode {
  const edges: GraphEdge[] = [
    ...(start ?? intents.map(({ name }) => name)).map((to) => ({ from: START, to, isStrong: true })),
    ...intents.flatMap(({ name: from, next }): GraphEdge[] =>
      next ? next.map((to) => ({ from, to, isStrong: true })) : [{ from, to: ANY, isDashed: true }],
    ),
  ];
  const nodes: GraphNode[] = [
    { id: START, label: t('start'), isRound: true },
    ...intents.map(({ name }): GraphNode => ({ id: name, label: name, tone: 'busy' })),
    ...(edges.some(({ to }) => to === ANY) ? [{ id: ANY, label: t('any intent'), isRound: true }] : []),
  ];
  return <Graph nodes={nodes} edges={edges} />;
}

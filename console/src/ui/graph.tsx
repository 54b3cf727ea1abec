import { lazy, type ReactNode, Suspense, useDeferredValue } from 'react';
import type { GraphProps } from './graph-drawing.tsx';

export type { GraphEdge, GraphNode } from './graph-drawing.tsx';

const GraphDrawing = lazy(() => import('./graph-drawing.tsx'));

/** Draws a directed graph from the top down. Its layout library is large, and loads with the first graph. */
export function Graph(props: GraphProps): ReactNode {
  // React holds back for 300 ms whatever replaces a fallback. A deferred render waits for its code without showing one.
  const isDrawn = useDeferredValue(true, false);
  return <Suspense>{isDrawn && <GraphDrawing {...props} />}</Suspense>;
}

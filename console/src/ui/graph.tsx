import { lazy, type ReactNode, Suspense, useDeferredValue } from 'react';
import type { Tone } from './status.tsx';

const GraphDrawing = lazy(() => import('./graph-drawing.tsx'));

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

/** Draws a directed graph from the top down. Its layout library is large, and loads with the first graph. */
export function Graph(props: GraphProps): ReactNode {
  // React holds back for 300 ms whatever replaces a fallback. A deferred render waits for its code without showing one.
  const isDrawn = useDeferredValue(true, false);
  return <Suspense>{isDrawn && <GraphDrawing {...props} />}</Suspense>;
}

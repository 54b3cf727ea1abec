import { workerData } from 'node:worker_threads';
import { openKnowledgeAdapter } from '../../../infra/store/knowledge/adapters.ts';
import { serve } from '../../../lib/worker-thread.ts';
import { Planner } from './planner.ts';
import { Searcher } from './searcher.ts';

const { job, store } = workerData as { job: 'planner' | 'searcher'; store: string };

serve(() => {
  const adapter = openKnowledgeAdapter(store);
  return job === 'planner' ? new Planner(adapter) : new Searcher(adapter);
});

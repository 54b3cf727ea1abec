import { workerData } from 'node:worker_threads';
import { openAdapter } from '../../../infra/store/knowledge/adapters.ts';
import { serve } from '../../../lib/thread.ts';
import { Planner } from './planner.ts';
import { Searcher } from './searcher.ts';

const { job, store } = workerData as { job: 'planner' | 'searcher'; store: string };

serve(() => new { planner: Planner, searcher: Searcher }[job](openAdapter(store)));

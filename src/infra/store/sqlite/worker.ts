import { workerData } from 'node:worker_threads';
import { serve } from '../../../lib/worker-thread.ts';
import { SqliteDatabase } from './database.ts';

const { file, readonly } = workerData as { file: string; readonly: boolean };

serve(() => new SqliteDatabase(file, readonly));

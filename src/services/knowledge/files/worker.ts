import { serve } from '../../../lib/worker-thread.ts';
import { readDocuments } from './read.ts';

serve(() => ({ readDocuments }));

import { serve } from '../../../lib/thread.ts';
import { readDocuments } from './read.ts';

serve(() => ({ readDocuments }));

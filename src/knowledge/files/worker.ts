import { serve } from '../../thread.ts';
import { readDocuments } from './read.ts';

serve(() => ({ readDocuments }));

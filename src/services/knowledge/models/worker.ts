import { serve } from '../../../lib/worker-thread.ts';
import { LocalModels } from './local.ts';

serve(() => new LocalModels());

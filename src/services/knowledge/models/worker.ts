import { serve } from '../../../lib/thread.ts';
import { LocalModels } from './local.ts';

serve(() => new LocalModels());

import { serve } from '../../thread.ts';
import { LocalModels } from './local.ts';

serve(() => new LocalModels());

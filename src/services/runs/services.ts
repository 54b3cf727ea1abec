import type { Core } from '../../core.ts';
import type { Calls } from '../../core/calls/calls.ts';
import type { Models } from '../../infra/models/models.ts';
import type { Extractor } from '../extraction/extractor.ts';
import type { Knowledge } from '../knowledge/knowledge.ts';
import type { Memory } from '../memory/memory.ts';
import type { Intents } from '../tasks/intents.ts';
import type { Tasks } from '../tasks/tasks.ts';

/** What runs are built on. */
export interface Services extends Core {
  tasks: Tasks;
  intents: Intents;
  calls: Calls;
  models: Models;
  extractor: Extractor;
  knowledge: Knowledge;
  memory: Memory;
}

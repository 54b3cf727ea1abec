import type { Calls } from '../calls/calls.ts';
import type { Core } from '../core.ts';
import type { Knowledge } from '../knowledge/knowledge.ts';
import type { Memory } from '../memory/memory.ts';
import type { Models } from '../models/models.ts';
import type { Extractor } from '../output/extractor.ts';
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

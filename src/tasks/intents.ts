import type { Caller } from '../access/caller.ts';
import { taskIdFor, taskToActIn } from '../access/visibility.ts';
import { entry } from '../config/load.ts';
import type { TaskType } from '../config/task-types.ts';
import type { Core } from '../core.ts';
import { messageOf } from '../errors.ts';
import { Again } from '../journal/draft.ts';
import type { JsonObject } from '../json.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { Rules } from '../rules/rules.ts';
import { didYouMean } from '../suggest.ts';
import { requireRoom, typeFor, unlessOpen, unlessValid } from './conditions.ts';
import { intentsAfter, intentsOf, isOpen } from './grants.ts';
import type { IntentRequest } from './requests.ts';
import type { Task } from './task.ts';

export interface DeclaredIntent {
  state_id: string;
  intent: string;
  prompt: string;
  /** The tools that are now open. */
  tools: string[];
  sources: JsonObject[];
}

function unlessAllowed(
  caller: Caller,
  task: Task,
  type: TaskType,
  { intent: name, params }: IntentRequest,
): Refusal | undefined {
  const intent = entry(type.intents, name);
  const mine = intentsOf(caller, type);
  const next = intentsAfter(type, task.step.intent).filter((candidate) => mine.includes(candidate));
  const hint =
    next.length > 0 ? `Intents that may be declared now: ${next.join(', ')}.` : 'No intent may be declared now.';
  if (!intent)
    return refuse('unknown_intent', `A ${task.type} task has no intent "${name}".${didYouMean(name, mine)}`, { hint });
  if (!mine.includes(name))
    return refuse('forbidden', `The role ${caller.roleName} may not declare ${name}.`, { hint });
  if (!next.includes(name)) {
    return refuse(
      'intent_out_of_order',
      `${name} cannot ${task.step.intent ? `follow ${task.step.intent}` : 'come first'}.`,
      { hint },
    );
  }
  return unlessValid('invalid_params', intent.params, params);
}

function promptFor(task: Task, type: TaskType, { intent, params }: IntentRequest): string | Refusal {
  const { context } = task.step;
  const user_id = task.userId;
  try {
    const { prompt, output: declared } = entry(type.intents, intent) ?? {};
    const own = prompt?.({
      params,
      context,
      user_id,
      task: { id: task.id, type: task.type, user_id, intent, context },
    });
    return [own, declared?.output.prompt].filter(Boolean).join('\n\n');
  } catch (error) {
    return refuse('invalid_params', `The prompt of ${intent} cannot be made from these params: ${messageOf(error)}`);
  }
}

/** Moves tasks from step to step. */
export class Intents {
  readonly #core: Core;
  readonly #rules: Rules;

  constructor(core: Core, rules: Rules) {
    this.#core = core;
    this.#rules = rules;
  }

  async declare(caller: Caller, request: IntentRequest): Promise<DeclaredIntent> {
    const { journals, config, catalogue } = this.#core;
    const { intent, params } = request;
    const id = taskIdFor(caller, request.state_id);
    if (!id)
      throw refuse('invalid_request', 'An intent is declared in a task.', {
        errors: [{ path: 'state_id', message: 'required' }],
      });
    const memo = new Map();
    return journals.decide(id, caller, (draft) => {
      const task = taskToActIn(caller, draft.state);
      requireRoom(id, draft.seq);
      const type = typeFor(caller, config.current, task.type);
      const prompt =
        unlessOpen(task, draft.now) ??
        unlessAllowed(caller, task, type, request) ??
        this.#rules.checkIntent({ caller, config: config.current, draft, task, type, memo }, intent, params) ??
        promptFor(task, type, request);
      if (prompt instanceof Again) return prompt;
      if (prompt instanceof Refusal) {
        draft.record('intent.refused', { intent, params, ...prompt.toRecord() });
        throw prompt;
      }
      const tools = catalogue
        .list()
        .map(({ name }) => name)
        .filter((name) => isOpen(type, intent, name) && caller.role.tools.has(name));
      draft.record('intent.declared', { intent, params, prompt, tools, sources: [] });
      return { state_id: id, intent, prompt, tools, sources: [] };
    });
  }
}

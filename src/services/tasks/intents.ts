import type { LiveConfig } from '../../config/live.ts';
import { entry } from '../../config/load.ts';
import type { Intent, TaskType } from '../../config/task-types.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { checkOpen, checkValid, requireRoom, typeFor } from '../../core/auth/conditions.ts';
import { intentsAfter, intentsOf, isOpen } from '../../core/auth/grants.ts';
import { taskIdFor, taskToActIn } from '../../core/auth/visibility.ts';
import { maskRefusal } from '../../core/calls/masking/refusals.ts';
import { maskerFor } from '../../core/calls/masking/task-masker.ts';
import type { Journals } from '../../core/journal/journals.ts';
import { RetryWhen } from '../../core/journal/transaction.ts';
import type { Rules } from '../../core/rules/rules.ts';
import type { Task } from '../../core/state/task.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import { unmask } from '../../infra/masking/unmask.ts';
import type { DeclaredIntent, IntentRequest, Prompt } from '../../lib/contracts/tasks.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { didYouMean } from '../../lib/suggest.ts';
import type { RetrievedContext } from '../prompts/extras.ts';
import type { IntentDeclaration, Prompts } from '../prompts/prompts.ts';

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
  return checkValid('invalid_params', intent.params, params);
}

interface IntentsDeps {
  config: LiveConfig;
  journals: Journals;
  catalogue: Catalogue;
}

/** Moves tasks from step to step. */
export class Intents {
  readonly #config: LiveConfig;
  readonly #journals: Journals;
  readonly #catalogue: Catalogue;
  readonly #rules: Rules;
  readonly #prompts: Prompts;

  constructor(deps: IntentsDeps, rules: Rules, prompts: Prompts) {
    this.#config = deps.config;
    this.#journals = deps.journals;
    this.#catalogue = deps.catalogue;
    this.#rules = rules;
    this.#prompts = prompts;
  }

  async declare(caller: Caller, request: IntentRequest): Promise<DeclaredIntent> {
    const { intent } = request;
    const id = taskIdFor(caller, request.state_id);
    if (!id)
      throw refuse('invalid_request', 'An intent is declared in a task.', {
        errors: [{ path: 'state_id', message: 'required' }],
      });
    const memo = new Map();
    return this.#journals.decide(id, caller, (tx) => {
      const task = taskToActIn(caller, tx.state);
      requireRoom(id, tx.seq);
      const type = typeFor(caller, this.#config.current, task.type);
      const real = unmask(request.params, tx.state);
      const params = real instanceof Refusal ? request.params : real;
      const settings = entry(type.intents, intent);
      const written =
        checkOpen(task, tx.now) ??
        (real instanceof Refusal ? real : unlessAllowed(caller, task, type, { intent, params })) ??
        this.#write(caller, { tx, task, type, name: intent, intent: settings as Intent, params }, memo);
      if (written instanceof RetryWhen) return written;
      if (written instanceof Refusal) {
        tx.record('intent.refused', { intent, params, ...written.toRecord() });
        throw maskRefusal(written, maskerFor(this.#config.current, tx.state).learn(params, settings?.params.schema));
      }
      const tools = this.#catalogue
        .list()
        .map(({ name }) => name)
        .filter((name) => isOpen(type, intent, name) && caller.role.tools.has(name));
      tx.record('intent.declared', { intent, params, tools, ...written });
      return { state_id: id, intent, tools, ...written };
    });
  }

  /** The material comes before the rules, so that what they look up is fresh and is journalled once. */
  #write(caller: Caller, step: IntentDeclaration, memo: Map<unknown, unknown>): Prompt | Refusal | RetryWhen {
    const { tx, task, type, name, params } = step;
    const material = memo.get(this.#prompts) as RetrievedContext | undefined;
    const gathering = material ? undefined : this.#prompts.retrieve(step);
    if (gathering) return new RetryWhen(gathering.then((found) => memo.set(this.#prompts, found)));
    const config = this.#config.current;
    return (
      this.#rules.checkIntent({ caller, config, tx, task, type, memo }, name, params) ??
      this.#prompts.build(step, material)
    );
  }
}

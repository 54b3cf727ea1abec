import type { Intent, TaskType } from '../config/task-types.ts';
import type { Core } from '../core.ts';
import { messageOf } from '../errors.ts';
import type { Draft } from '../journal/draft.ts';
import { type JsonObject, mapLeaves } from '../json.ts';
import type { Knowledge } from '../knowledge/knowledge.ts';
import { Analyzer } from '../knowledge/terms.ts';
import { MASK } from '../privacy/aliases.ts';
import type { Masker } from '../privacy/masker.ts';
import { maskedForModel, maskerFor } from '../privacy/scenes.ts';
import { type Refusal, refuse } from '../refusal.ts';
import type { Task } from '../tasks/task.ts';
import type { TemplateScope } from '../tasks/template.ts';
import { assemble, type Prompt } from './assemble.ts';
import { extrasOf, learnFacts, type Material } from './extras.ts';
import { chooseHistory, TASKS_COMPARED } from './history.ts';
import { summaryRows } from './summaries.ts';

const DEFAULT_BUDGET = 8000;
const QUERY_LENGTH = { goal: 1000, facts: 1000 };
const NO_MATERIAL: Material = { passages: [], history: [], memories: [] };

/** An intent that is being declared. */
export interface Step {
  draft: Draft;
  task: Task;
  type: TaskType;
  name: string;
  intent: Intent;
  params: JsonObject;
}

/** Masking comes before the template, so that no filter can cut a value into something that is not recognised. */
export function scopeOf(step: Pick<Step, 'task' | 'name' | 'params'> & Partial<Step>, masker: Masker): TemplateScope {
  const { task, name, intent, params: given } = step;
  masker.learn(given, intent?.params.schema);
  const own = { user_id: task.userId };
  const { user_id, context, params } = masker.learn(own).mask({ ...own, context: task.step.context, params: given });
  return { params, context, user_id, task: { id: task.id, type: task.type, user_id, intent: name, context } };
}

/** Makes the prompts of intents. */
export class Prompts {
  readonly #core: Core;
  readonly #knowledge: Knowledge;
  readonly #analyzer = new Analyzer();

  constructor(core: Core, knowledge: Knowledge) {
    this.#core = core;
    this.#knowledge = knowledge;
    core.journals.deriveRows((events, state) => summaryRows(core, events, state));
  }

  /** Fetches what the step draws on, if it draws on anything. */
  gather(step: Step): Promise<Material> | undefined {
    const { draft, task, type, intent } = step;
    const { knowledge: filter, history } = intent;
    if (!filter && !history && !type.memory) return;
    const { users } = this.#core.store;
    const { userId } = task;
    const query = filter || history ? this.#queryOf(step) : '';
    const past = { userId, owner: draft.state.origin?.owner ?? '', taskTypes: history?.task_types ?? [task.type] };
    return Promise.all([
      filter
        ? this.#knowledge.search({ query, filter, taskType: task.type, owner: { user_id: userId, state_id: task.id } })
        : [],
      history ? users.summaries({ ...past, limit: history.similar > 0 ? TASKS_COMPARED : 1 }) : [],
      type.memory ? users.memories(userId) : [],
    ]).then(([passages, summaries, memories]) => ({
      passages,
      history: chooseHistory(this.#analyzer, summaries, query, history?.similar ?? 0),
      memories,
    }));
  }

  /** The step's prompt. The masks in it are journalled. */
  write(step: Step, material = NO_MATERIAL): Prompt | Refusal {
    const { prompt: goal, output, max_prompt_tokens } = step.intent;
    // A value that is read from half a text would pass for complete.
    const budget = max_prompt_tokens ?? (output ? Infinity : DEFAULT_BUDGET);
    return maskedForModel(this.#core.config.current, step.draft, (masker) => {
      const facts = learnFacts(masker, material.memories);
      const scope = scopeOf(step, masker);
      const extras = extrasOf(material, facts, masker);
      try {
        return (
          assemble({ goal, scope, extras, instructions: output?.output.prompt }, budget) ??
          refuse(
            'too_large',
            `The prompt of ${step.name} does not fit in ${budget} tokens, even with long values cut.`,
            {
              hint: "Raise the intent's max_prompt_tokens, or shorten its prompt.",
            },
          )
        );
      } catch (error) {
        return refuse(
          'invalid_params',
          `The prompt of ${step.name} cannot be made from these params: ${messageOf(error)}`,
        );
      }
    });
  }

  /** The step in words. It may go to an embedding service, so it holds nothing that a prompt would mask. */
  #queryOf(step: Step): string {
    const { description = '', prompt } = step.intent;
    const scope = scopeOf(step, maskerFor(this.#core.config.current, step.draft.state));
    const texts: string[] = [];
    mapLeaves([scope.params, scope.context], (leaf) => typeof leaf === 'string' && texts.push(leaf));
    let goal = '';
    try {
      goal = prompt(scope).slice(0, QUERY_LENGTH.goal);
    } catch {
      // Writing the prompt fails in the same way, and says why.
    }
    const facts = texts.filter((text) => !goal.includes(text)).join('\n');
    const query = [description, goal, facts.slice(0, QUERY_LENGTH.facts)].join('\n');
    return (
      query
        .replace(MASK, ' ')
        .replace(/<\/?data>/g, '')
        .trim() || step.name.replaceAll('_', ' ')
    );
  }
}

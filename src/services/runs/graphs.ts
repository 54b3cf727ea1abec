import { resolve } from 'node:path';
import type { LiveConfig } from '../../config/live.ts';
import type { TaskType } from '../../config/task-types.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { Agent, AgentDeps } from './agent/agent.ts';
import type { Graph } from './graph.ts';
import type { Workflow, WorkflowDeps } from './workflow/workflow.ts';

export function checkRunnable(name: string, { agent, workflow }: TaskType): Refusal | undefined {
  if (agent ?? workflow) return;
  return refuse('invalid_request', `The task type ${name} has no agent or workflow.`, {
    hint: 'Give it an `agent:` or a `workflow:` in the config.',
  });
}

/** The graphs of the config. LangGraph is loaded with the first workflow. */
export class Graphs {
  readonly #config: LiveConfig;
  readonly #agentDeps: AgentDeps;
  readonly #workflowDeps: WorkflowDeps;
  readonly #workflows = new Map<string, Promise<Workflow>>();
  #agent: Promise<Agent> | undefined;

  constructor(config: LiveConfig, agentDeps: AgentDeps, workflowDeps: WorkflowDeps) {
    this.#config = config;
    this.#agentDeps = agentDeps;
    this.#workflowDeps = workflowDeps;
  }

  of({ workflow }: TaskType): Promise<Graph> {
    if (workflow === undefined) {
      this.#agent ??= import('./agent/agent.ts').then(({ Agent }) => new Agent(this.#agentDeps));
      return this.#agent;
    }
    const file = resolve(this.#config.current.dir, workflow);
    let loading = this.#workflows.get(file);
    if (!loading) {
      loading = import('./workflow/workflow.ts').then(({ Workflow }) =>
        Workflow.load(file, workflow, this.#workflowDeps),
      );
      loading.catch(() => this.#workflows.delete(file));
      this.#workflows.set(file, loading);
    }
    return loading;
  }

  /** Throws if a graph cannot be loaded. */
  async loadAll(): Promise<void> {
    for (const type of Object.values(this.#config.current.task_types))
      if (type.agent ?? type.workflow) await this.of(type);
  }
}

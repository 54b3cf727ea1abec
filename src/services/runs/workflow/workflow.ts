import { AIMessage, HumanMessage } from '@langchain/core/messages';
import type { CompiledStateGraph } from '@langchain/langgraph';
import type { CheckpointTuple } from '@langchain/langgraph-checkpoint';
import { throwIf } from '../../../core/auth/conditions.ts';
import type { RunResult } from '../../../core/state/run-events.ts';
import type { Store } from '../../../infra/store/store.ts';
import { messageOf } from '../../../lib/errors.ts';
import { importFile } from '../../../lib/import-file.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { refuse } from '../../../lib/refusal.ts';
import { nodesDueAt, toPlainJson } from '../checkpoints/channels.ts';
import { addressOf } from '../checkpoints/saver.ts';
import type { Execution, RunOutcome } from '../execution.ts';
import type { Drawing, Graph } from '../graph.ts';
import { type HelperDeps, helpersFor } from './helpers.ts';
import { MemoryStore } from './memory-store.ts';
import { NodeTracker, pathOf } from './nodes.ts';
import { WorkflowSaver } from './saver.ts';

/** Stops a graph that loops for ever. A module sets its own with `withConfig({ recursionLimit })`. */
const RECURSION_LIMIT = 1000;

type Compiled = CompiledStateGraph<JsonObject, JsonObject, string>;

type Nested = Pick<Compiled, 'nodes'>;

function graphIn(exported: unknown): Compiled | undefined {
  if (!isObject(exported)) return;
  if (exported.lg_is_pregel) return exported as unknown as Compiled;
  if (typeof exported.addNode === 'function') return (exported as { compile(): Compiled }).compile();
  return graphIn(exported.default) ?? graphIn(exported.graph);
}

/** The graph that a module exports. `name` is how the config names the file. */
export async function loadGraph(file: string, name: string): Promise<Compiled> {
  try {
    const graph = graphIn(await importFile(file, { shares: true }));
    if (!graph) throw new Error('it must export a LangGraph StateGraph, as its default or as `graph`.');
    if (!('builder' in graph))
      throw new Error('it is made with `entrypoint`, which is not supported. Export a StateGraph in its place.');
    if (graph.interruptBefore?.length || graph.interruptAfter?.length)
      throw new Error('interruptBefore and interruptAfter are for debugging. Call `interrupt` in a node.');
    return graph;
  } catch (error) {
    throw new Error(`The workflow ${name} cannot be used: ${messageOf(error)}`, { cause: error });
  }
}

export interface WorkflowDeps extends HelperDeps {
  store: Store;
}

/** A user's `StateGraph`. */
export class Workflow implements Graph {
  readonly #graph: Compiled;
  readonly #name: string;
  readonly #deps: WorkflowDeps;

  private constructor(graph: Compiled, name: string, deps: WorkflowDeps) {
    this.#graph = graph;
    this.#name = name;
    this.#deps = deps;
  }

  static async load(file: string, name: string, deps: WorkflowDeps): Promise<Workflow> {
    return new Workflow(await loadGraph(file, name), name, deps);
  }

  async draw(): Promise<Drawing> {
    const { nodes, edges } = await this.#graph.getGraphAsync();
    return {
      nodes: Object.keys(nodes),
      edges: edges.map(({ source, target, conditional = false }) => ({ from: source, to: target, conditional })),
    };
  }

  async execute(execution: Execution): Promise<RunOutcome> {
    const nodes = new NodeTracker(execution);
    const saver = new WorkflowSaver(this.#deps.store, execution, nodes, (tuple) => this.#verify(tuple, nodes));
    const graph = Object.assign(this.#graph.withConfig({}), { checkpointer: saver });
    let state: JsonObject = {};
    try {
      state = await graph.invoke((await saver.begin()) ? null : this.#inputOf(execution), {
        configurable: {
          thread_id: execution.taskId,
          taskward: (namespace: string) => helpersFor(this.#deps, execution, nodes, namespace),
        },
        callbacks: [nodes],
        store: graph.store ?? new MemoryStore(this.#deps.memory, execution),
        recursionLimit: graph.config?.recursionLimit ?? RECURSION_LIMIT,
        durability: 'sync',
        signal: execution.signal,
      });
    } catch (error) {
      if (nodes.held.size === 0) throw nodes.fatal ?? error;
    }
    await execution.idle();
    throwIf(nodes.fatal);
    if (nodes.held.size + saver.interrupts.size === 0) return finalOutcome(state, saver.writtenChannels, graph);
    return { status: 'waiting', approvals: [...nodes.approvals], interrupts: [...saver.interrupts.values()] };
  }

  /** The graph's input: the message, the user and the context, as far as its state has fields for them. */
  #inputOf({ run, task }: Execution): JsonObject {
    const { message } = run.queued.data;
    const context = structuredClone(task.step.context);
    const available = { ...context, context, user_id: task.userId, message, messages: [new HumanMessage(message)] };
    return Object.fromEntries(
      Object.entries(available).filter(([field]) => Object.hasOwn(this.#graph.channels, field)),
    );
  }

  /** LangGraph would take a run whose next node is gone for a finished one. */
  #verify({ config, checkpoint }: CheckpointTuple, nodes: NodeTracker): void {
    const path = pathOf(addressOf(config).checkpoint_ns ?? '');
    const graph = path.reduce<Nested | undefined>(
      (outer, name) => outer?.nodes[name]?.subgraphs?.[0] as Nested | undefined,
      this.#graph,
    );
    const missing = nodesDueAt(checkpoint).filter((node) => graph && !Object.hasOwn(graph.nodes, node));
    if (missing.length === 0) return;
    const names = missing.map((node) => [...path, node].join('/')).join(', ');
    nodes.fatal ??= refuse('graph_changed', `The run stopped at ${names}, which ${this.#name} no longer has.`, {
      hint: 'Keep a node until the runs that wait at it have ended. Send the message again to start anew.',
    });
    throw nodes.fatal;
  }
}

/** The thread's state outlives a run, so only what this run wrote is its reply or output. */
function finalOutcome(state: JsonObject, written: Set<string>, { channels }: Compiled): RunResult {
  const { messages, message, reply, output, ...rest } = state;
  const last: unknown = written.has('messages') && Array.isArray(messages) ? messages.at(-1) : undefined;
  const ownReply = written.has('reply') && typeof reply === 'string' ? reply : undefined;
  const ownOutput = written.has('output') ? output : undefined;
  return {
    status: 'completed',
    reply: ownReply ?? (AIMessage.isInstance(last) ? last.text : undefined),
    output: toPlainJson('output' in channels ? ownOutput : rest),
  };
}

import type { LiveConfig } from '../../config/live.ts';
import type { Config } from '../../config/load.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { entryFor } from '../../core/calls/ledger.ts';
import { recordShowing, type ResultMasks } from '../../core/calls/masking/result-masks.ts';
import { maskedForModel, maskerFor, schemasOfTool, type ToolSchemas } from '../../core/calls/masking/task-masker.ts';
import type { JournalDecision, Journals } from '../../core/journal/journals.ts';
import { storedResult } from '../../core/journal/stored-result.ts';
import type { Call } from '../../core/state/calls.ts';
import type { State } from '../../core/state/state.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import { Aliases } from '../../infra/masking/aliases.ts';
import type { SensitiveKind } from '../../infra/masking/detect.ts';
import { editsBetween } from '../../infra/masking/edits.ts';
import { Masker } from '../../infra/masking/masker.ts';
import { getOrCreate } from '../../lib/group-by.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import { valueOf } from '../../lib/mcp/results.ts';

export interface ModelInputDeps {
  config: LiveConfig;
  journals: Journals;
  catalogue: Catalogue;
  masks: ResultMasks;
}

/** The part of an execution that this works through. */
interface RunJournal {
  readonly caller: Caller;
  readonly state: State;
  decide<T>(decision: JournalDecision<T>): Promise<T>;
  track<T>(work: Promise<T>): Promise<T>;
}

function detecting(config: Config, isWanted: (kind: SensitiveKind) => boolean): Config {
  const { masking } = config;
  const detect = [...new Set([...masking.detect, ...masking.results])].filter(isWanted);
  return { ...config, masking: { ...masking, detect } };
}

/** Masks what one execution sends to a model. It writes to the journal only if it has made something new. */
export class ModelInput {
  readonly #deps: ModelInputDeps;
  readonly #run: RunJournal;
  readonly #schemas = new Map<string, ToolSchemas>();
  /** What the task's results have shown to be sensitive, and the `seq` of each result that it has learned from. */
  #inResults: { masker: Masker; read: Set<number>; learning: Promise<void> } | undefined;

  constructor(deps: ModelInputDeps, run: RunJournal) {
    this.#deps = deps;
    this.#run = run;
  }

  /** Calls `make` with the task's masker. */
  async make<T>(make: (masker: Masker) => T, config = this.#deps.config.current): Promise<T> {
    const { state } = this.#run;
    const added = new Aliases(state.aliases);
    const made = make(maskerFor(config, state, added.assign));
    return added.added.length === 0 ? made : this.#run.decide((tx) => maskedForModel(config, tx, make));
  }

  /** A prompt that a workflow's code wrote, which may quote any result that the task has had. */
  async prompt<T>(prompt: T): Promise<T> {
    const config = detecting(this.#deps.config.current, () => true);
    const inResults = await this.#run.track(this.#learnFromResults(config));
    return this.make((masker) => masker.learnFrom(inResults).learn(prompt).mask(prompt), config);
  }

  /** The result of an agent's call: its secrets get keyed masks, and its personal data the task's aliases. */
  async result(callId: string, toolName: string, raw: ToolResult): Promise<ToolResult> {
    const { masks, config: live } = this.#deps;
    const { caller, state } = this.#run;
    const { tool, server } = masks.sourceOf(state, callId, toolName);
    if (tool?.settings.mask_results === false) return raw;
    const { call } = entryFor(state, callId) ?? {};
    // A refusal or a notice is Taskward's own text, in which a mask is a mask.
    const isOwnMessage = !call?.end?.hasResult || call.status === 'invalid_output';

    const { masking } = live.current;
    const settings = { ...masking, results: masking.results.filter((kind) => kind === 'credential') };
    const pass = masks.pass({ key: caller.key, userId: state.origin?.userId, server }, state, settings);
    const result = pass.mask(raw, isOwnMessage);
    const shown = await this.make(
      (masker) => {
        // A tool may echo a value that the model gave it as an alias.
        for (const { value } of state.aliases?.added ?? []) masker.hide({ kind: 'marked', field: '', value });
        this.#learn(masker, call?.start.tool ?? toolName, result);
        this.#learnQuoted(masker, callId, call?.start.tool ?? toolName);
        return (isOwnMessage ? masker : masker.aliasLookalikes()).mask(result);
      },
      detecting(live.current, (kind) => kind !== 'credential'),
    );

    const of = call?.end?.seq;
    const isAsStored = of !== undefined && (call?.status === 'success' || call?.status === 'error');
    const isNew = isAsStored && !state.secrets?.shown.has(of) && editsBetween(raw, shown).length > 0;
    if (isNew || pass.made.some(({ mask }) => !state.secrets?.byMask.has(mask)))
      await this.#run.decide((tx) => {
        masks.record(tx, pass);
        if (isNew) recordShowing(tx, { of, tool_call_id: callId, raw, shown });
      });
    return shown;
  }

  #schemasOf(tool: string): ToolSchemas {
    return getOrCreate(this.#schemas, tool, () => schemasOfTool(this.#deps, tool));
  }

  #learn(masker: Masker, tool: string, result: ToolResult): void {
    const { outputs } = this.#schemasOf(tool);
    masker.learn(result);
    if (outputs.length > 0) masker.learnMarks(valueOf(result), outputs);
  }

  /** A sentence has no fields, so this learns what Taskward's own quote: a person's edit, or an earlier write's answer. */
  #learnQuoted(masker: Masker, callId: string, tool: string): void {
    const { state } = this.#run;
    const { inputs, outputs } = this.#schemasOf(tool);
    const start = entryFor(state, callId)?.call?.start;
    if (start?.requested) masker.learn(start.args).learnMarks(start.args, inputs);
    const earlier = state.runs.steps.get(callId)?.refusal?.answer?.content;
    if (earlier !== undefined) masker.learn(earlier).learnMarks(earlier, outputs);
  }

  async #learnFromResults(config: Config): Promise<Masker> {
    const inResults = (this.#inResults ??= {
      masker: new Masker(config.masking, () => ''),
      read: new Set<number>(),
      learning: Promise.resolve(),
    });
    const { masker, read } = inResults;
    for (const call of this.#run.state.calls.all) {
      const { end, start } = call;
      if (!end?.hasResult || read.has(end.seq)) continue;
      if (this.#deps.catalogue.get(start.tool)?.settings.mask_results === false) continue;
      read.add(end.seq);
      inResults.learning = inResults.learning.then(() => this.#learnFromCall(masker, call));
    }
    await inResults.learning;
    return masker;
  }

  async #learnFromCall(masker: Masker, call: Call): Promise<void> {
    const result = await storedResult(this.#deps.journals, call);
    if (result) this.#learn(masker, call.start.tool, result);
  }
}

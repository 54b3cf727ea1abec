import { ADMIN } from '../../config/access.ts';
import type { LiveConfig } from '../../config/live.ts';
import type { Limit } from '../../config/limits.ts';
import { mayHold, type Rule } from '../../config/rules.ts';
import type { TaskType } from '../../config/task-types.ts';
import type { ToolDefinition } from '../../lib/mcp/connection.ts';
import { sendsOn } from '../calls/masking/arguments.ts';
import { repeatToolAmong } from '../calls/repeat-tool.ts';
import { WAIT_DEFINITION } from '../calls/wait-tool.ts';
import { limitsOn } from '../rules/limits/measure.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import type { Tool } from '../tools/tool.ts';
import { mayBeSteered } from '../untrusted/hold.ts';
import { sourceInReach } from '../untrusted/outside-tasks.ts';

/** Which tools the config could hold a call of, in tasks of one type or outside any task. */
export class PossibleHolds {
  readonly #type: TaskType | undefined;
  readonly #rules: Rule[];
  readonly #limits: Limit[];
  readonly #hasUntrustedSources: boolean;

  constructor({ config: { current }, catalogue }: { config: LiveConfig; catalogue: Catalogue }, type?: TaskType) {
    this.#type = type;
    this.#rules = [...current.rules, ...(type?.rules ?? [])].filter((rule) => rule.mode === 'enforce' && mayHold(rule));
    this.#limits = current.limits.filter(({ mode, over }) => mode === 'enforce' && over === 'approve');
    this.#hasUntrustedSources =
      current.untrusted.mode === 'enforce' && sourceInReach(ADMIN, current, catalogue.list()) !== undefined;
  }

  includes(tool: Tool): boolean {
    return (
      sendsOn(tool) ||
      limitsOn(this.#limits, tool.name, tool.effect, this.#type !== undefined).length > 0 ||
      (this.#hasUntrustedSources && mayBeSteered(tool)) ||
      this.#rules.some(({ tools }) => tools?.has(tool.name) ?? true)
    );
  }

  /** The definition of `task_wait`, if a call of one of these tools could be held. A `task_repeat` always could. */
  waitToolAmong(tools: Tool[]): ToolDefinition | undefined {
    const isUseful = (this.#type && repeatToolAmong(tools)) ?? tools.some((tool) => this.includes(tool));
    return isUseful ? WAIT_DEFINITION : undefined;
  }
}

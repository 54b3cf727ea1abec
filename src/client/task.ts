import { type HttpClient, path } from '../http-client.ts';
import type { JsonObject } from '../json.ts';
import type {
  AuditPage,
  CallOptions,
  CallView,
  DeclaredIntent,
  Idempotent,
  Rollback,
  RolledBack,
  RunView,
  TaskUpdate,
  TaskView,
  ToolList,
} from './types.ts';

/** One task. Under its token, only `update`, `rollback` and `close` are out of reach. */
export class TaskClient {
  readonly id: string;
  readonly #http: HttpClient;
  readonly #path: string;

  constructor(http: HttpClient, id: string) {
    this.id = id;
    this.#http = http;
    this.#path = path`/state/${id}`;
  }

  read(): Promise<TaskView> {
    return this.#http.request('GET', this.#path);
  }

  /** Declares the step that the task is on, and gives its prompt and its open tools. */
  intent(intent: string, params?: JsonObject): Promise<DeclaredIntent> {
    return this.#http.request('POST', '/intent', { body: { state_id: this.id, intent, params }, args: params });
  }

  /** Every tool that some intent of the task opens. */
  tools(): Promise<ToolList> {
    return this.#http.request('GET', '/tools', { query: { state_id: this.id } });
  }

  /** Check `status`: a tool's own error and a wait for approval are results. Taskward's refusals are thrown. */
  call<Content = unknown>(name: string, params?: JsonObject, options?: CallOptions): Promise<CallView<Content>> {
    return this.#http.request('POST', '/tool', {
      query: { name },
      body: { state_id: this.id, params, ...options },
      args: params,
    });
  }

  /** The stored result of an earlier call. */
  result<Content = unknown>(toolCallId: string): Promise<CallView<Content>> {
    return this.#http.request('GET', path`/calls/${toolCallId}`, { query: { state_id: this.id } });
  }

  /** Sends a message to the task type's agent or workflow. */
  chat(message: string, { wait, idempotencyKey }: { wait?: boolean } & Idempotent = {}): Promise<RunView> {
    return this.#http.request('POST', '/api/v1/chat', { body: { state_id: this.id, message, wait }, idempotencyKey });
  }

  update(body: TaskUpdate): Promise<TaskView & { token: string }> {
    return this.#http.request('PATCH', this.#path, { body });
  }

  rollback(body: Rollback): Promise<RolledBack> {
    return this.#http.request('POST', `${this.#path}/rollback`, { body });
  }

  close(): Promise<TaskView> {
    return this.#http.request('DELETE', this.#path);
  }

  /** The whole journal, and whether its chain verifies. */
  async audit(query: { unmasked?: boolean } = {}): Promise<AuditPage> {
    const events: AuditPage['events'] = [];
    for (let after: number | undefined = 0; ;) {
      const page: AuditPage = await this.#http.request('GET', path`/audit/${this.id}`, { query: { ...query, after } });
      events.push(...page.events);
      if ((after = page.next) === undefined) return { ...page, events };
    }
  }
}

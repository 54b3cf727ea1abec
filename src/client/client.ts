import { type Endpoint, HttpClient, path } from '../http-client.ts';
import type { JsonObject } from '../json.ts';
import { TaskClient } from './task.ts';
import type * as Api from './types.ts';

/** A typed client of the REST interface. Whatever Taskward refuses is thrown as a `Refusal`. */
export class TaskwardClient {
  /** For the routes that have no method here. */
  readonly http: HttpClient;

  constructor(endpoint: Endpoint) {
    this.http = endpoint instanceof HttpClient ? endpoint : new HttpClient(endpoint);
  }

  /** The same gateway, under another key or a task's token. */
  as(key: string): TaskwardClient {
    return new TaskwardClient(this.http.as(key));
  }

  async open(body: Api.OpenTask, options?: Api.Idempotent): Promise<TaskClient & { token: string }> {
    const opened = await this.http.request<Api.TaskView & { token: string }>('POST', '/state', { body, ...options });
    return Object.assign(this.task(opened.state_id), { token: opened.token });
  }

  task(id: string): TaskClient {
    return new TaskClient(this.http, id);
  }

  /** Newest first. */
  tasks(filter?: Api.TaskFilter): AsyncGenerator<Api.TaskSummary> {
    return this.http.all('/state', 'tasks', filter);
  }

  tools(): Promise<Api.ToolList> {
    return this.http.request('GET', '/tools');
  }

  /** Calls a tool outside any task. */
  call<Content = unknown>(
    name: string,
    args?: JsonObject,
    options?: Api.CallOptions & { user_id?: string },
  ): Promise<Api.CallView<Content>> {
    return this.http.request('POST', '/mcp/call', { body: { tool_name: name, arguments: args, ...options }, args });
  }

  /** The open ones, oldest first. */
  approvals(filter?: { state_id?: string }): AsyncGenerator<Api.ApprovalView> {
    return this.http.all('/approvals', 'approvals', filter);
  }

  approval(id: string): Promise<Api.ApprovalView> {
    return this.http.request('GET', path`/approvals/${id}`);
  }

  decide(id: string, body: Api.Decision): Promise<Api.Decided> {
    return this.http.request('POST', path`/approvals/${id}`, { body });
  }

  /** Starts a run, and answers when it ends or waits. */
  chat(body: Api.Chat, options?: Api.Idempotent): Promise<Api.RunView> {
    return this.http.request('POST', '/api/v1/chat', { body, ...options });
  }

  run(id: string): Promise<Api.RunView> {
    return this.http.request('GET', path`/runs/${id}`);
  }

  resume(id: string, body: Api.Resume): Promise<Api.RunView> {
    return this.http.request('POST', path`/runs/${id}/resume`, { body });
  }

  cancel(id: string): Promise<Api.RunView> {
    return this.http.request('POST', path`/runs/${id}/cancel`);
  }

  extract(body: Api.Extract): Promise<Api.Extracted> {
    return this.http.request('POST', '/extract', { body });
  }

  /** They can be found once this resolves. */
  async addKnowledge(documents: Api.KnowledgeDocument[]): Promise<void> {
    await this.http.request('POST', '/knowledge', { body: { documents } });
  }

  search(body: { query: string; top_k?: number; filter?: JsonObject }): Promise<{ results: Api.Hit[] }> {
    return this.http.request('POST', '/knowledge/search', { body });
  }
}

import { stringifyJson } from '../../lib/json.ts';
import { TaskwardClient } from '../client/client.ts';
import type { ClientOptions } from './options.ts';

/** Runs `work` against the gateway, and prints its result as JSON or as the text that `render` returns. */
export async function runAndPrint<T>(
  options: ClientOptions & { needsServers?: boolean },
  work: (client: TaskwardClient) => Promise<T>,
  render: (answer: T) => string,
): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  const answer = await withGateway(options, (http) => work(new TaskwardClient(http)));
  console.log(options.json ? stringifyJson(answer) : render(answer));
}

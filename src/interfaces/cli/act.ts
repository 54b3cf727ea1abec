import { stringifyJson } from '../../lib/json.ts';
import { TaskwardClient } from '../client/client.ts';
import type { ClientOptions } from './options.ts';

/** Does one thing through the gateway, and prints its answer as JSON or as `shown` has it. */
export async function act<T>(
  options: ClientOptions & { needsServers?: boolean },
  work: (client: TaskwardClient) => Promise<T>,
  shown: (answer: T) => string,
): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  const answer = await withGateway(options, (http) => work(new TaskwardClient(http)));
  console.log(options.json ? stringifyJson(answer) : shown(answer));
}

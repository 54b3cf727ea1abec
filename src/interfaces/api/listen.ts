import type { AddressInfo } from 'node:net';
import type { Gateway } from '../../app/gateway.ts';
import { messageOf } from '../../lib/errors.ts';
import { createApp } from './app.ts';
import { isLoopback } from './origin.ts';

/** Inside the 30 s that Kubernetes gives a pod, with time left to end the servers. */
const DRAIN_MS = 20_000;

export interface Listener {
  /** Where a client on this machine reaches it. */
  url: string;
  /** Takes no more requests, and gives those under way time to end. */
  close(): Promise<void>;
}

export async function listen(
  gateway: Gateway,
  { host = '127.0.0.1', port = 8700, probesOnly = false } = {},
): Promise<Listener> {
  const app = createApp(gateway, isLoopback(host), probesOnly);
  await app.listen({ host, port, backlog: 4096 }).catch((error: unknown) => {
    throw new Error(
      `Taskward cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another --port or --host.`,
      { cause: error },
    );
  });
  const { address, port: bound } = app.server.address() as AddressInfo;
  const reachable = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return {
    url: `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${bound}`,
    close: async () => {
      const cutOff = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
      // A connection that was busy when closing began would otherwise be kept alive.
      const reaper = setInterval(() => app.connections.closeIdle(), 50);
      const impatience = setTimeout(() => gateway.runs.stopWaiting(), DRAIN_MS - 1000);
      await app.close();
      clearTimeout(impatience);
      clearTimeout(cutOff);
      clearInterval(reaper);
    },
  };
}

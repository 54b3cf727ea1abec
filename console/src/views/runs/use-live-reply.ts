import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import type { RunMessage } from '../../../../src/lib/contracts/runs.ts';
import { api } from '../../lib/api.ts';

const REFRESH_MS = 200;

/** The text of the reply to the `model.requested` whose `seq` is `request`, as far as it has come. */
export interface LiveReply {
  request: number;
  text: string;
}

async function listen(runId: string, signal: AbortSignal, onMessage: (message: RunMessage) => void): Promise<void> {
  const messages = api().events('GET /runs/{id}/events', { id: runId, query: { until: 'ended' }, signal });
  for await (const message of messages) onMessage(message);
}

/**
 * Follows a run: gives the model's text as it is written, and has the page read again when anything else happens.
 * The page also polls, so a lost stream costs only the tokens.
 */
export function useLiveReply(runId: string, enabled: boolean): LiveReply | undefined {
  const client = useQueryClient();
  const [reply, setReply] = useState<LiveReply>();
  useEffect(() => {
    if (!enabled) return;
    const stop = new AbortController();
    let due: ReturnType<typeof setTimeout> | undefined;
    const refresh = (): void => {
      due = undefined;
      void client.invalidateQueries(undefined, { cancelRefetch: false });
    };
    listen(runId, stop.signal, (message) => {
      if (message.event === 'model.requested') setReply({ request: message.id, text: '' });
      if (message.event !== 'token') return void (due ??= setTimeout(refresh, REFRESH_MS));
      const { text } = message.data;
      setReply((sofar) => sofar && { ...sofar, text: sofar.text + text });
    }).catch(() => {});
    return () => stop.abort();
  }, [client, runId, enabled]);
  return reply;
}

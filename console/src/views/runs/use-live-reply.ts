import { useQueryClient } from '@tanstack/react-query';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { useEffect, useState } from 'react';
import { path, send } from '../../lib/api.ts';

const REFRESH_MS = 200;

/** The text of the reply to the `model.requested` whose `seq` is `request`, as far as it has come. */
export interface LiveReply {
  request: number;
  text: string;
}

async function listen(runId: string, signal: AbortSignal, onEvent: (event: EventSourceMessage) => void): Promise<void> {
  const { body } = await send(path`/runs/${runId}/events?until=ended`, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent });
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) parser.feed(chunk);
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
    listen(runId, stop.signal, ({ event, id, data }) => {
      if (event === 'model.requested') setReply({ request: Number(id), text: '' });
      if (event !== 'token') return void (due ??= setTimeout(refresh, REFRESH_MS));
      const { text } = JSON.parse(data) as { text: string };
      setReply((sofar) => sofar && { ...sofar, text: sofar.text + text });
    }).catch(() => {});
    return () => stop.abort();
  }, [client, runId, enabled]);
  return reply;
}

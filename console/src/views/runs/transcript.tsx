import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import { textOf } from '../../../../src/infra/models/types.ts';
import type { AuditPage } from '../../../../src/lib/contracts/audit.ts';
import { isObject } from '../../../../src/lib/json.ts';
import { StepLine } from '../../journal/step-line.tsx';
import { dataOf, type KnownEvent, type Step, stepsOf } from '../../journal/steps.ts';
import { asText } from '../../lib/format.ts';
import { href } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { RefusalNotice } from '../../ui/notice.tsx';
import { Code } from '../../ui/value.tsx';
import type { LiveReply } from './use-live-reply.ts';

const LAST_EVENTS = 400;

function bubble(by: 'user' | 'model', text?: string): ReactNode {
  return text && <p className={`said by-${by}`}>{text}</p>;
}

/** Renders an event as a chat message. A run's reply is left out if it repeats `lastModelText`, as it usually does. */
function messageOf({ type, data }: KnownEvent, lastModelText?: string): ReactNode {
  if (type === 'run.queued') return bubble('user', data.message);
  if (type === 'run.resumed') return bubble('user', asText(data.value));
  if (type === 'model.replied') return bubble('model', textOf(data.message));
  if (type !== 'run.ended') return null;
  return (
    <>
      {data.reply !== lastModelText && bubble('model', data.reply)}
      {data.output !== undefined && <Code value={data.output} />}
      {data.error && <RefusalNotice refusal={data.error} />}
    </>
  );
}

function isAction({ kind, problem }: Step): boolean {
  return kind === 'call' || kind === 'intent' || kind === 'approval' || (kind === 'other' && problem);
}

/** A task's messages, with what was done between them. */
export function Transcript({
  page,
  live,
  children,
}: {
  page: AuditPage;
  live?: LiveReply;
  children: ReactNode;
}): ReactNode {
  const steps = useMemo(() => stepsOf(page), [page]);
  const lines = useMemo(() => {
    const actions = new Map(steps.filter(isAction).map((step) => [step.seq, step]));
    const events = page.events
      .slice(-LAST_EVENTS)
      .filter(({ data }) => page.verified && isObject(data)) as KnownEvent[];
    let lastModelText: string | undefined;
    return events.map((event) => {
      const step = actions.get(event.seq);
      if (event.type === 'model.replied') lastModelText = textOf(event.data.message);
      const line = step ? (
        <a href={href('tasks', page.state_id, { event: step.seq })}>
          <StepLine step={step} />
        </a>
      ) : (
        messageOf(event, lastModelText)
      );
      return line && <div key={event.seq}>{line}</div>;
    });
  }, [page, steps]);
  const requestStep = steps.findLast(({ seq }) => seq === live?.request);
  const streamingText =
    !requestStep || (requestStep.status === 'running' && !dataOf(requestStep, 'model.replied'))
      ? live?.text
      : undefined;

  const box = useRef<HTMLDivElement>(null);
  const isAtBottom = useRef(true);
  useEffect(() => {
    if (isAtBottom.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  return (
    <div
      ref={box}
      className="transcript"
      role="log"
      aria-label={t('Conversation')}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtBottom.current = scrollHeight - scrollTop - clientHeight < 40;
      }}
    >
      {page.events.length > LAST_EVENTS && (
        <a href={href('tasks', page.state_id)}>{t('Earlier steps are in the journal')}</a>
      )}
      {lines}
      {bubble('model', streamingText)}
      {children}
    </div>
  );
}

import { type ReactNode, useEffect } from 'react';
import type { RunView } from '../../../../src/lib/contracts/runs.ts';
import type { TaskView } from '../../../../src/lib/contracts/tasks.ts';
import { usePermissions } from '../../journal/permissions.ts';
import { dataOf, tokensOf } from '../../journal/steps.ts';
import { useJournal } from '../../journal/use-journal.ts';
import { api, LIVE_MS, useGet } from '../../lib/api.ts';
import { useChange } from '../../lib/change.ts';
import { visible } from '../../lib/format.ts';
import { isWide } from '../../lib/hooks.ts';
import { go, href } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Properties } from '../../ui/layout.tsx';
import { LoginLink, Notice } from '../../ui/notice.tsx';
import { Outcome } from '../../ui/outcome.tsx';
import { Loaded, Loading } from '../../ui/states.tsx';
import { Status } from '../../ui/status.tsx';
import { Composer, useChat } from './composer.tsx';
import { RunPath } from './graph.tsx';
import { AnswerForm } from './question.tsx';
import { Question, Transcript } from './transcript.tsx';
import { useLiveReply } from './use-live-reply.ts';

/** Cancels every run of a task that has not ended. The newest goes first, so that none starts as the one before it ends. */
async function cancelAll(state_id: string): Promise<void> {
  const { runs } = await api().request('GET /runs', { query: { state_id, limit: 1000 } });
  for (const { run_id, status } of runs)
    if (status === 'queued' || status === 'running' || status === 'waiting')
      await api().request('POST /runs/{id}/cancel', { id: run_id });
}

/** What the run under way waits for, apart from approvals. */
function Waits({ run, mayAnswer }: { run: RunView; mayAnswer: boolean }): ReactNode {
  const { run_id, status, interrupts = [], logins = [] } = run;
  return (
    <>
      {logins.map((login) => (
        <Notice key={login.server} tone="warn">
          <p>{t('The run goes on after this sign-in.')}</p>
          <LoginLink {...login} />
        </Notice>
      ))}
      {interrupts.map((interrupt) => (
        <div key={interrupt.id} className="stack card">
          <Question value={interrupt.value} />
          {mayAnswer && <AnswerForm runId={run_id} {...interrupt} />}
        </div>
      ))}
      {(status === 'running' || status === 'queued') && <i className="working" />}
    </>
  );
}

/** The message box. It stays when the task ends, so that a draft is not lost. */
function Reply({ task: { state_id, status } }: { task: TaskView }): ReactNode {
  const [chat, next] = [useChat(state_id), useChat('new')];
  const isOpen = status === 'open';
  return (
    <div className="stack">
      {!isOpen && (
        <Notice tone="plain">
          {t(
            status === 'expired'
              ? 'This task has expired, so it takes no more messages.'
              : 'This task is closed, so it takes no more messages.',
          )}{' '}
          <a href={href('runs', 'new')} onClick={() => chat.draft && next.setDraft(chat.draft)}>
            {t('Go on in a new chat')}
          </a>
        </Notice>
      )}
      <Composer
        chat={chat}
        task={isOpen ? () => ({ state_id }) : undefined}
        autoFocus={isOpen && isWide() && !!chat.sending.status}
      />
    </div>
  );
}

/** A task's messages. Beside them is the run under way, or else the one that `runId` names, or else the last. */
export function Chat({ id, runId }: { id: string; runId?: string }): ReactNode {
  const { audit, steps, task, erased } = useJournal(id);
  const may = usePermissions(audit.data, task);
  const runs = steps.filter(({ kind }) => kind === 'run');
  const [current, last] = [runs.find(({ end }) => end === undefined), runs.at(-1)].map(
    (step) => step && dataOf(step, 'run.queued')?.run_id,
  );
  const shown = current ?? runId ?? last ?? '';
  const { data: run } = useGet('GET /runs/{id}', {
    id: shown,
    enabled: !!shown && !erased,
    every: (known) => !known?.ended_at && LIVE_MS,
    keepPrevious: true,
  });
  const live = useLiveReply(current);
  const cancel = useChange(`cancel ${id}`, { send: () => cancelAll(id) });
  const status = erased ? 'erased' : run?.status;

  return (
    <div className="run">
      <div className="chat">
        <Loaded query={audit}>
          {(page) => (
            <Transcript page={page} steps={steps} live={live}>
              {erased ? (
                <Notice tone="plain">{t('This task has been erased.')}</Notice>
              ) : (
                run && <Waits run={run} mayAnswer={may.act} />
              )}
            </Transcript>
          )}
        </Loaded>
        {task && may.chat && !run?.interrupts?.length && <Reply task={task} />}
      </div>
      <section className="inspector" aria-label={t('Run')} tabIndex={0}>
        <div className="title">
          <h2>{task?.task_type ?? t('Run')}</h2>
          {status && <Status of={status} />}
          {may.act && current && (
            <button className="button danger" disabled={cancel.isPending} onClick={() => cancel.run()}>
              {t('Cancel')}
            </button>
          )}
        </div>
        <Outcome of={cancel} />
        <Properties
          of={[
            [
              t('Task'),
              <a className="mono" href={href('tasks', id)}>
                {id}
              </a>,
            ],
            [t('User'), task?.user_id && visible(task.user_id)],
            [t('Tokens'), tokensOf(steps)],
          ]}
        />
        {run && !erased && <RunPath run={run} />}
      </section>
    </div>
  );
}

/** A link to a run leads to its chat. */
export function ChatOfRun({ id }: { id: string }): ReactNode {
  const run = useGet('GET /runs/{id}', { id });
  const task = run.data?.state_id;
  useEffect(() => void (task && go(href('runs', task, { run: id }), { replace: true })), [task, id]);
  return <Loaded query={run}>{() => <Loading />}</Loaded>;
}

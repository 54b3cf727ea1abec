import { ChevronRight, Download, ShieldAlert, ShieldCheck, Undo2 } from 'lucide-react';
import { type ReactNode, useDeferredValue, useMemo } from 'react';
import type { AuditPage } from '../../../../src/lib/contracts/audit.ts';
import type { TaskView } from '../../../../src/lib/contracts/tasks.ts';
import { stringifyJson } from '../../../../src/lib/json.ts';
import { exportJournal } from '../../journal/export.ts';
import { dataOf, type Step, stepsOf } from '../../journal/steps.ts';
import { useJournal } from '../../journal/use-journal.ts';
import { count, duration, visible } from '../../lib/format.ts';
import { isWide, useProfile, useTitle } from '../../lib/hooks.ts';
import { href, type ViewLocation, setParams } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { CopyButton, SearchBox, Segments } from '../../ui/controls.tsx';
import { Properties } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded, NoMatch } from '../../ui/states.tsx';
import { Status, When } from '../../ui/status.tsx';
import { Rollback } from './rollback.tsx';
import { StepDetail } from './step-detail.tsx';
import { Waterfall } from './waterfall.tsx';

interface Props {
  page: AuditPage;
  task?: TaskView;
  steps: Step[];
}

function tokensOf(steps: Step[]): string | undefined {
  const usages = steps.flatMap(
    (step) => (dataOf(step, 'model.replied') ?? dataOf(step, 'output.extracted'))?.usage ?? [],
  );
  const sum = (part: 'input_tokens' | 'output_tokens'): string =>
    count(usages.reduce((all, usage) => all + usage[part], 0));
  return usages.length > 0
    ? t('{input} in, {output} out', { input: sum('input_tokens'), output: sum('output_tokens') })
    : undefined;
}

function Summary({ page: { events, verified, problem, next }, task, steps }: Props): ReactNode {
  const [first, last] = [events[0], events.at(-1)];
  const waiting = steps.flatMap((step) => (step.status === 'waiting' && dataOf(step, 'approval.opened')) || []);
  const user = task?.user_id;
  const chain = (
    <span className="chain" data-tone={verified ? 'good' : 'bad'}>
      {verified ? <ShieldCheck /> : <ShieldAlert />}
      {t(verified ? 'Verified' : 'Broken')}
    </span>
  );
  return (
    <>
      <Properties
        of={[
          [t('Type'), task?.task_type],
          [t('User'), user && <a href={href('tasks', undefined, { search: user })}>{visible(user)}</a>],
          [t('External id'), task?.external_id],
          [t('Opened'), first && <When at={first.at} />],
          [t('Expires'), task?.status === 'open' && !task.waiting && task.expires_at && <When at={task.expires_at} />],
          [t('Duration'), first && last && duration(Date.parse(last.at) - Date.parse(first.at))],
          [t('Tokens'), tokensOf(steps)],
          [t('Events'), next === undefined ? count(events.length) : `${count(events.length)}…`],
          [t('Chain'), chain],
        ]}
      />
      {!verified && (
        <Notice tone="bad" banner>
          <b>{t('This journal does not verify: {problem}.', { problem: problem ?? '' })}</b>{' '}
          {t('Its events are shown as they are stored.')}
        </Notice>
      )}
      {next === undefined &&
        waiting.slice(0, 3).map(({ approval_id, tool }) => (
          <Notice key={approval_id} tone="warn" banner>
            {t('A call of {tool} waits for a person.', { tool })}{' '}
            <a href={href('approvals', approval_id)}>{t('Review it')}</a>
          </Notice>
        ))}
    </>
  );
}

function Steps({ task, steps, params }: Props & Pick<ViewLocation, 'params'>): ReactNode {
  const { find = '', only = '' } = params;
  const searchText = useDeferredValue(find.trim().toLowerCase());
  const problems = useMemo(() => steps.filter(({ problem }) => problem), [steps]);
  const searching = searchText !== '';
  const texts = useMemo(
    () => new Map(searching ? steps.map((step) => [step, stringifyJson([step.name, step.events]).toLowerCase()]) : []),
    [steps, searching],
  );
  const shown = useMemo(
    () => (only ? problems : steps).filter((step) => !searchText || texts.get(step)?.includes(searchText)),
    [only, problems, steps, searchText, texts],
  );
  const chosen = steps.find(({ events }) => events.some(({ seq }) => seq === Number(params.event)));
  const selected = chosen ?? (isWide() ? (shown.find(({ problem }) => problem) ?? shown[0]) : undefined);

  return (
    <div className="journal">
      <div className="steps">
        <div className="toolbar">
          <SearchBox
            label={t('Find in this journal')}
            value={find}
            onChange={(find) => setParams({ find, event: undefined })}
          />
          <Segments
            label={t('Show')}
            value={only}
            options={[
              ['', t('All')],
              ['problems', `${t('Problems')} ${count(problems.length)}`],
            ]}
            onChange={(only) => setParams({ only, event: undefined })}
          />
        </div>
        {shown.length > 0 ? (
          <Waterfall all={steps} shown={shown} selected={selected} onSelect={({ seq }) => setParams({ event: seq })} />
        ) : (
          <NoMatch clear={() => setParams({ find: '', only: '' })} />
        )}
      </div>
      {selected && <StepDetail key={selected.seq} step={selected} onClose={() => setParams({ event: undefined })} />}
      {task && params.rollback && (
        <Rollback task={task} steps={steps} onClose={() => setParams({ rollback: undefined })} />
      )}
    </div>
  );
}

export function Task({ id, params }: ViewLocation & { id: string }): ReactNode {
  const { audit, task } = useJournal(id);
  const { task_types } = useProfile();
  const page = audit.data;
  const steps = useMemo(() => (page ? stepsOf(page) : []), [page]);
  const mayRollBack =
    task?.status === 'open' && task_types.some(({ name, may_open }) => may_open && name === task.task_type);
  useTitle(id);

  return (
    <>
      <div className="head wraps">
        <div className="crumbs">
          <a href={href('tasks')}>{t('Tasks')}</a>
          <ChevronRight />
          <h1 className="mono">{id}</h1>
          <CopyButton text={() => id} />
          {task && <Status of={task.waiting ? 'waiting' : task.status} />}
        </div>
        {page && (
          <div className="actions">
            {mayRollBack && (
              <button className="button" onClick={() => setParams({ rollback: 'open' })}>
                <Undo2 />
                {t('Roll back')}
              </button>
            )}
            {(['csv', 'json'] as const).map((format) => (
              <button
                key={format}
                className="button"
                aria-label={t('Export as {format}', { format: format.toUpperCase() })}
                disabled={page.next !== undefined}
                onClick={() => void exportJournal(page, format)}
              >
                <Download />
                {format.toUpperCase()}
              </button>
            ))}
          </div>
        )}
      </div>
      <Loaded query={audit}>
        {(page) => (
          <>
            <Summary {...{ page, task, steps }} />
            <Steps {...{ page, task, steps, params }} />
          </>
        )}
      </Loaded>
    </>
  );
}

import { ListTree } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TaskStatus, TaskSummary } from '../../../../src/lib/contracts/tasks.ts';
import { LIVE_MS, useGet } from '../../lib/api.ts';
import { count, duration, visible } from '../../lib/format.ts';
import { useProfile, useDebounced } from '../../lib/hooks.ts';
import { go, href, type Params, type ViewLocation, setParams } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { SearchBox, Segments, Select } from '../../ui/controls.tsx';
import { PageHead, Pager } from '../../ui/layout.tsx';
import { Empty, Loaded, NoMatch } from '../../ui/states.tsx';
import { Status, When, statusLabel } from '../../ui/status.tsx';
import { Task } from './task.tsx';
import './tasks.css';

function Row({ task }: { task: TaskSummary }): ReactNode {
  const { state_id, status, task_type, user_id, intent, problems, created_at, expires_at, ended_at } = task;
  return (
    <tr>
      <td className="id">
        <a className="mono" href={href('tasks', state_id)} data-row>
          {state_id}
        </a>
      </td>
      <td className="state">
        <Status of={status === 'open' && !expires_at ? 'waiting' : status} />
      </td>
      <td>{task_type}</td>
      <td>{visible(user_id ?? '')}</td>
      <td className="muted optional">{intent}</td>
      <td className="number problems">
        {problems > 0 && (
          <b className="tally" data-tone="bad">
            {count(problems)}
          </b>
        )}
      </td>
      <td className="number muted optional">{ended_at && duration(Date.parse(ended_at) - Date.parse(created_at))}</td>
      <td className="number muted">
        <When at={created_at} />
      </td>
    </tr>
  );
}

function TaskList({ params }: ViewLocation): ReactNode {
  const { search = '', status = '', task_type = '', problems = '', after } = params;
  const { task_types } = useProfile();
  const filters = { search: useDebounced(search.trim()), status: status as TaskStatus, task_type, problems, after };
  const list = useGet('GET /state', {
    query: filters,
    every: LIVE_MS,
    keepPrevious: true,
  });
  const filter = (changes: Params): void => setParams({ ...changes, after: undefined });

  return (
    <>
      <PageHead title={t('Tasks')}>
        <Segments
          label={t('Show')}
          value={problems}
          options={[
            ['', t('All')],
            ['true', t('With problems')],
          ]}
          onChange={(problems) => filter({ problems })}
        />
      </PageHead>
      <div className="toolbar">
        <SearchBox label={t('Task, user or external id')} value={search} onChange={(search) => filter({ search })} />
        <Select
          label={t('Task type')}
          value={task_type}
          options={[['', t('Any type')], ...task_types.map(({ name }): [string, string] => [name, name])]}
          onChange={(task_type) => filter({ task_type })}
        />
        <Select
          label={t('Status')}
          value={status}
          options={[
            ['', t('Any status')],
            ...['open', 'closed', 'expired'].map((each): [string, string] => [each, statusLabel(each)]),
          ]}
          onChange={(status) => filter({ status })}
        />
      </div>
      <Loaded query={list}>
        {({ tasks, next }) =>
          tasks.length > 0 ? (
            <div className="scroll" key={after}>
              <table className="table tasks" aria-busy={list.isPlaceholderData}>
                <thead>
                  <tr>
                    <th>{t('Task')}</th>
                    <th>{t('Status')}</th>
                    <th>{t('Type')}</th>
                    <th>{t('User')}</th>
                    <th className="optional">{t('Intent')}</th>
                    <th className="number">{t('Problems')}</th>
                    <th className="number optional">{t('Duration')}</th>
                    <th className="number">{t('Opened')}</th>
                  </tr>
                </thead>
                <tbody>
                  {tasks.map((task) => (
                    <Row key={task.state_id} task={task} />
                  ))}
                </tbody>
              </table>
              <Pager next={next} />
            </div>
          ) : Object.values(filters).some(Boolean) ? (
            <NoMatch clear={() => go(href('tasks'))} />
          ) : (
            <Empty icon={ListTree} title={t('No tasks yet')}>
              <p>
                {t('A task shows here as soon as your application opens one. Calls outside tasks are in the overview.')}
              </p>
              <code className="command">POST /state {'{"user_id": …, "task_type": …}'}</code>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

export function Tasks(place: ViewLocation): ReactNode {
  return place.id ? <Task key={place.id} {...place} id={place.id} /> : <TaskList {...place} />;
}

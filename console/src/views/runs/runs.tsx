import { MessagesSquare, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ListedRun } from '../../../../src/lib/contracts/runs.ts';
import { LIVE_MS, useGet } from '../../lib/api.ts';
import { visible } from '../../lib/format.ts';
import { useProfile } from '../../lib/hooks.ts';
import { href, type ViewLocation } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Item, PageHead, Pager, Split } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Status, When } from '../../ui/status.tsx';
import { NewChat } from './new-chat.tsx';
import { Run } from './run.tsx';
import './runs.css';

export function Runs({ id, params: { after } }: ViewLocation): ReactNode {
  const types = useProfile().task_types.filter(({ runs, may_open }) => runs && may_open);
  const query = useGet('GET /runs', { query: { after }, every: LIVE_MS });
  const list = (runs: ListedRun[], next?: string): ReactNode => (
    <div className="scroll">
      {runs.length === 0 && <p className="aside">{t('No runs yet')}</p>}
      {runs.map(({ run_id, status, task_type, user_id, created_at }) => (
        <Item key={run_id} id={run_id} params={{ after }}>
          <span>
            <b>{task_type}</b>
            <When at={created_at} />
          </span>
          <span>
            <span className="line">{visible(user_id ?? '')}</span>
            <Status of={status} />
          </span>
        </Item>
      ))}
      <Pager next={next} />
    </div>
  );

  return (
    <>
      <PageHead title={t('Runs')}>
        {types.length > 0 && (
          <a className="button" href={href('runs', 'new')}>
            <Plus />
            {t('New chat')}
          </a>
        )}
      </PageHead>
      <Loaded query={query}>
        {({ runs, next }) =>
          runs.length + types.length === 0 && !id ? (
            <Empty icon={MessagesSquare} title={t('No runs yet')}>
              <p>{t('Give a task type an agent or a workflow in taskward.yaml, and you can chat with it here.')}</p>
              <code className="command">{'agent: { instructions: You handle returns. }'}</code>
            </Empty>
          ) : (
            <Split list={list(runs, next)} first={types.length > 0 ? 'new' : runs[0]?.run_id}>
              {id === 'new' && types.length > 0 ? <NewChat types={types} /> : id && <Run id={id} />}
            </Split>
          )
        }
      </Loaded>
    </>
  );
}

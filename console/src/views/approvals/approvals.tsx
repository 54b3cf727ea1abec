import type { UseQueryResult } from '@tanstack/react-query';
import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ApprovalList, ApprovalView } from '../../../../src/lib/contracts/approvals.ts';
import { LIVE_MS, useGet } from '../../lib/api.ts';
import { gist, visible } from '../../lib/format.ts';
import type { ViewLocation } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Item, PageHead, Pager, Split } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Status, When } from '../../ui/status.tsx';
import { Approval } from './approval.tsx';

export function useOpenApprovals(after?: string): UseQueryResult<ApprovalList> {
  return useGet('GET /approvals', { query: { limit: 99, after }, every: LIVE_MS });
}

export function Approvals({ id, params: { after } }: ViewLocation): ReactNode {
  const open = useOpenApprovals(after);
  const list = (approvals: ApprovalView[], next?: string): ReactNode => (
    <div className="scroll">
      {approvals.length === 0 && <p className="aside">{t('Nothing is waiting')}</p>}
      {approvals.map(({ id, kind, tool, args, user_id, task_type, created_at }) => (
        <Item key={id} id={id} params={{ after }}>
          <span>
            <b>{tool}</b>
            <When at={created_at} />
          </span>
          <span className="line">{visible(gist(args))}</span>
          <span>
            <span className="line">{visible([user_id, task_type].filter(Boolean).join(' · '))}</span>
            {kind === 'unknown_outcome' && <Status of="unknown" />}
          </span>
        </Item>
      ))}
      <Pager next={next} />
    </div>
  );

  return (
    <>
      <PageHead title={t('Approvals')} />
      <Loaded query={open}>
        {({ approvals, next }) =>
          approvals.length === 0 && !id && !after ? (
            <Empty icon={ShieldCheck} title={t('Nothing is waiting')}>
              <p>{t('Calls that a rule holds for a person, and writes whose outcome is unknown, show here.')}</p>
            </Empty>
          ) : (
            <Split list={list(approvals, next)} first={approvals[0]?.id}>
              {id && <Approval id={id} next={approvals.find((other) => other.id !== id)?.id} />}
            </Split>
          )
        }
      </Loaded>
    </>
  );
}

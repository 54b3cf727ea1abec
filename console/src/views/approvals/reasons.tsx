import type { ReactNode } from 'react';
import type { ApprovalView } from '../../../../src/lib/contracts/approvals.ts';
import { visible } from '../../lib/format.ts';
import { t } from '../../lib/text.ts';
import { Notice } from '../../ui/notice.tsx';

export function Reasons({ reasons }: Pick<ApprovalView, 'reasons'>): ReactNode {
  return reasons.map(({ rule, message }, index) => (
    <Notice key={index} tone="warn">
      <p>
        <b>{visible(message)}</b>
      </p>
      {rule && (
        <p>
          {t('Rule')} <code className="chip">{rule}</code>
        </p>
      )}
    </Notice>
  ));
}

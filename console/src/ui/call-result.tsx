import type { ReactNode } from 'react';
import { href } from '../lib/router.ts';
import { t } from '../lib/text.ts';
import { Section } from './layout.tsx';
import { Notice } from './notice.tsx';
import { Status } from './status.tsx';
import { Content } from './value.tsx';

export interface CallAnswer {
  status: string;
  content: unknown;
  audit_id: string;
  approval_id?: string;
}

export function CallResult({ status, content, approval_id }: CallAnswer): ReactNode {
  if (status === 'pending')
    return (
      <Notice tone="warn">
        {t('This call waits for a person.')} <a href={href('approvals', approval_id)}>{t('Review it')}</a>
      </Notice>
    );
  return (
    <Section title={t('Result')} aside={<Status of={status} />}>
      <Content value={content} />
    </Section>
  );
}

import type { ReactNode } from 'react';
import type { CallView } from '../../../src/lib/contracts/calls.ts';
import { href } from '../lib/router.ts';
import { t } from '../lib/text.ts';
import { Section } from './layout.tsx';
import { Notice } from './notice.tsx';
import { Status } from './status.tsx';
import { Content } from './value.tsx';

export function CallResult({ status, content, approval_id, outcome, repeat_of }: CallView): ReactNode {
  if (status === 'pending')
    return (
      <Notice tone="warn">
        {t('This call waits for a person.')} <a href={href('approvals', approval_id)}>{t('Review it')}</a>
      </Notice>
    );
  return (
    <Section title={t('Result')} aside={<Status of={outcome === 'unknown' ? 'uncertain' : status} />}>
      {repeat_of && <Notice tone="warn">{t('A retry, answered from its first call')}</Notice>}
      <Content value={content} />
    </Section>
  );
}

import { ArrowUp } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { BodyOf } from '../../../../src/lib/contracts/routes.ts';
import { type Action, useAction } from '../../lib/action.ts';
import { api } from '../../lib/api.ts';
import { go, href } from '../../lib/router.ts';
import { onEnter } from '../../lib/shortcuts.ts';
import { t } from '../../lib/text.ts';
import { ErrorNotice } from '../../ui/notice.tsx';

type SendAction = Action<void, string>;

/** Starts a run in the task that `taskFields` names or describes, and navigates to that run. */
export function useChat(taskFields: () => Omit<BodyOf<'POST /api/v1/chat'>, 'message'>): SendAction {
  return useAction(async (message: string) => {
    const { run_id } = await api().request('POST /api/v1/chat', { body: { ...taskFields(), message, wait: false } });
    go(href('runs', run_id));
  });
}

export function Composer({
  label,
  sending,
  autoFocus,
}: {
  label: string;
  sending: SendAction;
  autoFocus?: boolean;
}): ReactNode {
  const [text, setText] = useState('');
  const ready = text.trim() !== '' && !sending.isPending;
  const send = (): void => {
    if (ready) sending.run(text);
  };
  return (
    <>
      <ErrorNotice error={sending.error} />
      <div className="composer">
        <textarea
          aria-label={label}
          placeholder={label}
          rows={1}
          value={text}
          autoFocus={autoFocus}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={onEnter(send)}
        />
        <button className="button primary icon" aria-label={t('Send')} disabled={!ready} onClick={send}>
          <ArrowUp />
        </button>
      </div>
    </>
  );
}

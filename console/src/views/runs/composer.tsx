import { ArrowUp } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { BodyOf } from '../../../../src/lib/contracts/routes.ts';
import { type Action, useAction } from '../../lib/action.ts';
import { api } from '../../lib/api.ts';
import { go, href } from '../../lib/router.ts';
import { onEnter } from '../../lib/shortcuts.ts';
import { t } from '../../lib/text.ts';
import { ErrorNotice } from '../../ui/notice.tsx';

type Sending = Action<void, string>;

/** Starts a run with a message, in the task that `where` names or describes, and goes to it. */
export function useChat(where: () => Omit<BodyOf<'POST /api/v1/chat'>, 'message'>): Sending {
  return useAction(async (message: string) => {
    const { run_id } = await api().request('POST /api/v1/chat', { body: { ...where(), message, wait: false } });
    go(href('runs', run_id));
  });
}

export function Composer({
  label,
  sending,
  autoFocus,
}: {
  label: string;
  sending: Sending;
  autoFocus?: boolean;
}): ReactNode {
  const [text, setText] = useState('');
  const ready = text.trim() !== '' && !sending.isPending;
  const send = (): void => void (ready && sending.run(text));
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

import { type ReactNode, useActionState, useEffect } from 'react';
import icon from './icon.svg';
import { api } from './lib/api.ts';
import { useTitle } from './lib/hooks.ts';
import { go, href } from './lib/router.ts';
import { writeStored } from './lib/storage.ts';
import { t } from './lib/text.ts';
import { LanguageButton } from './preferences.tsx';
import './styles/sign-in.css';
import { Notice } from './ui/notice.tsx';

interface Props {
  /** The code from a sign-in link. */
  code?: string;
  problem?: Error;
  onProblem: (problem?: Error) => void;
}

async function sessionFor(pasted: string): Promise<string> {
  const credential = pasted.trim().replace(/^Bearer\s+/i, '');
  if (!/^[\x21-\x7e]+$/.test(credential)) throw new Error(t('That is not a key or a JWT.'));
  const { session } = await api(credential).request('POST /console/sessions');
  return session ?? credential;
}

export function SignIn({ code, problem, onProblem }: Props): ReactNode {
  useTitle(t('Sign in'));
  useEffect(() => {
    if (!code) return;
    void api(null)
      .request('POST /console/sign-in', { body: { code } })
      .then(({ session }) => writeStored('credential', session), onProblem)
      .then(() => go(href('tasks'), { replace: true }));
  }, [code, onProblem]);

  const [, submit, pending] = useActionState(async (_: void, form: FormData) => {
    onProblem();
    await sessionFor(form.get('credential') as string).then((session) => writeStored('credential', session), onProblem);
  }, undefined);

  if (code) return <main className="gate" aria-busy />;
  return (
    <main className="gate">
      <form className="sign-in" action={submit}>
        <img src={icon} alt="" width={36} height={36} />
        <h1>{t('Sign in to Taskward')}</h1>
        {problem && <Notice tone="bad">{problem.message}</Notice>}
        <label className="field">
          <span>{t('Key or JWT')}</span>
          <input name="credential" type="password" autoComplete="current-password" required autoFocus />
        </label>
        <button className="button primary" disabled={pending}>
          {t('Sign in')}
        </button>
        <p className="muted">{t('No key at hand? Run this where Taskward runs, and open the link that it prints.')}</p>
        <code className="command">taskward console</code>
      </form>
      <LanguageButton />
    </main>
  );
}

import { LogOut, Monitor, Moon, Sun } from 'lucide-react';
import { type ReactNode, use } from 'react';
import { SignOutContext } from './lib/hooks.ts';
import { writeStored, useStored } from './lib/storage.ts';
import { LANGUAGE, t } from './lib/text.ts';
import { IconButton } from './ui/controls.tsx';

const THEMES = [
  { name: 'system', icon: Monitor, label: 'Theme: as the system' },
  { name: 'light', icon: Sun, label: 'Theme: light' },
  { name: 'dark', icon: Moon, label: 'Theme: dark' },
] as const;

export function LanguageButton(): ReactNode {
  const [other, name] = LANGUAGE === 'en' ? ['zh-CN', '中文'] : ['en', 'English'];
  const change = (): void => {
    writeStored('language', other);
    location.reload();
  };
  return (
    <button className="button quiet" lang={other} onClick={change}>
      {name}
    </button>
  );
}

export function Preferences(): ReactNode {
  const signOut = use(SignOutContext);
  const chosen = useStored('theme');
  const theme = THEMES.find(({ name }) => name === chosen) ?? THEMES[0];
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? THEMES[0];
  return (
    <div className="preferences">
      <LanguageButton />
      <IconButton icon={theme.icon} label={t(theme.label)} onClick={() => writeStored('theme', next.name)} />
      <IconButton icon={LogOut} label={t('Sign out')} onClick={signOut} />
    </div>
  );
}

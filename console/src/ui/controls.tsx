import { Check, Copy, type LucideIcon, Search } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { t } from '../lib/text.ts';

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: { icon: LucideIcon; label: string } & ComponentProps<'button'>): ReactNode {
  return (
    <button type="button" className="button quiet icon" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

/** Renders nothing if the browser has no clipboard API, as over plain HTTP. */
export function CopyButton({ text }: { text: () => string }): ReactNode {
  const [copied, setCopied] = useState(false);
  if (!isSecureContext) return null;
  const copy = (): void => void navigator.clipboard.writeText(text()).then(() => setCopied(true));
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={t(copied ? 'Copied' : 'Copy')}
      onClick={copy}
      onBlur={() => setCopied(false)}
    />
  );
}

interface Input<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

export function SearchBox({ label, value, onChange }: Input<string>): ReactNode {
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        spellCheck={false}
        onChange={({ target }) => onChange(target.value)}
      />
      {!value && <kbd aria-hidden>/</kbd>}
    </div>
  );
}

type Choice = Input<string> & { options: [value: string, label: string][] };

export function Segments({ label, value, options, onChange }: Choice): ReactNode {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, value, options, onChange }: Choice): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

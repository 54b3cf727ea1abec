// Tells a secret from a name, an expression or a placeholder, by the value and the name that it stands under.

import { ID_FIELD, PASSWORD_WORDS, SECRET_WORDS } from './field-names.ts';
import type { Span } from './spans.ts';

export const LONGEST_KEY = 20_000;
/** A quick test, which the end of every word for a secret passes. */
export const ENDING = '(?:[orw]d|se|de|et|ey|en|ss|on|ie|v[vc2])';

const PASSWORD_NAME = new RegExp(`(?:${PASSWORD_WORDS}|_pass|_pwd)$`, 'i');
const SECRET_NAME = new RegExp(`(?:${SECRET_WORDS})$|^(?:token|pwd|authorization|cookie)$`, 'i');
const NAME_ENDING = new RegExp(`${ENDING}$`, 'i');
/** A name such as `SECRET_KEY_BASE`. It may as well tell of a secret, as `PASSWORD_FILE` does, so its value decides. */
const LONGER_NAME = new RegExp(`(?:${SECRET_WORDS})_`, 'i');
/** Generated characters, which are not broken up as those of a path, a date or a resource's name are. */
const GENERATED = /^(?=.{0,80}[a-z\d]{13})(?=.*\d)(?=.*[a-z])[\w+/-]+=*$/i;
/** A label or a message about the field, such as `Password` or `The password is too short`. */
const ABOUT_SECRET = new RegExp(`(?:^|\\s)(?:${SECRET_WORDS}|pass|token)(?:$|\\W*\\s)`, 'i');
export const VARIABLE_NAME = /^[+-]?[A-Z][A-Z\d_]*$/;
/** A reference to a value that is kept elsewhere, or a value that is masked already. */
export const PLACEHOLDER =
  /^(?:(?:your|YOUR)[_ -]|REDACTED$|#\/|\$[A-Z_]+$|\$[a-z_]+$|%\w+%?$|<.*>$|\[.*\]$|\{.*\}$|(.)\1*$|(?:true|false|null|[~^]?\d+\.\d+\.\d+)$)|[$#%]\{|\$\(|\{\{|\*{3}|\.{3}|…/;

export const HEADER_WORDS = 'authorization|cookie';
export const HEADER_NAME = new RegExp(`(?:^|-)(?:${HEADER_WORDS})$`, 'i');
const AUTHORIZATION = /^(?:[a-z][\w-]{0,30} )?(?!\w+:\/\/)([\w.~+/:-]{12,}=*)(?!\S)/gi;
const COOKIE = /(?<=^|; ?|["'])(?!domain=|path=)[\w.-]{1,100}=([\w.~+/:%|=!$*-]{12,})(?![^\s"'\\;])/gi;

/** Whether a text is made of words, as a name or a sentence is: `options.password`, `YOUR_API_KEY`, `Uint8Array`. */
export function isWords(text: string): boolean {
  const parts = text.slice(0, 100).match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const letters = parts.filter((part) => !/\d/.test(part));
  const hasPasswordSigns = /[!@#$%^&*+]/.test(text) || /\d{3}|\d[^a-zA-Z]*$/.test(text);
  const isReadable = letters.join('').length >= 3 * (parts.length - 1) && letters.every(({ length }) => length <= 16);
  return /\s/.test(text) || (!hasPasswordSigns && isReadable);
}

/** The credentials in the value of an `Authorization` header of any scheme, or of a `Cookie` or `Set-Cookie` header. */
export function secretsInHeader(name: string, value: string): Span[] {
  const pattern = /cookie$/i.test(name) ? COOKIE : AUTHORIZATION;
  return [...value.matchAll(pattern)].flatMap(({ index, 0: { length }, 1: secret = '' }) =>
    isWords(secret) || PLACEHOLDER.test(secret) ? [] : { start: index + length - secret.length, end: index + length },
  );
}

/**
 * Whether the value of a field or a variable is a secret. In data, such as JSON or a `.env` file, even a word can be a
 * password. In code, a word is the name of something else.
 */
export function isSecretUnder(name: string, value: string, isData: boolean): boolean {
  // `PWD` is a shell's working directory.
  if (value.length < 4 || value.length > LONGEST_KEY || name === 'PWD') return false;
  if (value.length >= 16 && isKeyUnderLongerName(name, value)) return true;
  if (!NAME_ENDING.test(name)) return false;
  if (isData && HEADER_NAME.test(name) && secretsInHeader(name, value).length > 0) return true;
  const isPassword = PASSWORD_NAME.test(name);
  const isNamed = isPassword || SECRET_NAME.test(name);
  const mayBeKey = VARIABLE_NAME.test(name) && /_(?:TOKEN|KEY)$/.test(name) && value.length >= 16 && /\d/.test(value);
  if (!(isNamed || mayBeKey) || PLACEHOLDER.test(value) || ABOUT_SECRET.test(value)) return false;
  if (isData && isNamed && (isPassword || value.length >= 8) && !/^(?:token|cookie)$/i.test(name)) return true;
  if (isPassword && /^\d{6,}$/.test(value)) return true;
  return value.length >= (isPassword ? 6 : 12) && /^[!-~]+$/.test(value) && /[a-z]/i.test(value) && !isWords(value);
}

function isKeyUnderLongerName(name: string, value: string): boolean {
  if (!name.includes('_') || !LONGER_NAME.test(name) || ID_FIELD.test(name.toLowerCase())) return false;
  return GENERATED.test(value) && !isWords(value);
}

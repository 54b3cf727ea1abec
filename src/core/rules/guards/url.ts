import type { HostPattern } from '../../../config/guards.ts';
import type { Guard } from './guard.ts';

const MAX_LENGTH = 65_536;
const AUTHORITY = /^https?:\/\/([^/?#]*)/i;

function matches(pattern: HostPattern, url: URL): boolean {
  const hostname = url.hostname.replace(/\.$/, '');
  const usualPort = url.protocol === 'https:' ? 443 : 80;
  return (
    (pattern.subdomains ? hostname.endsWith(`.${pattern.hostname}`) : hostname === pattern.hostname) &&
    (pattern.protocol ?? url.protocol) === url.protocol &&
    (pattern.port ?? usualPort) === Number(url.port || usualPort)
  );
}

/** URL parsers disagree about odd spellings, so only one that they all read alike is compared with the list. */
export function urlGuard(hosts: HostPattern[]): Guard {
  return {
    hint: `Give a full http or https URL on one of these hosts: ${hosts.map(({ text }) => text).join(', ')}.`,
    violation(text) {
      if (text.length > MAX_LENGTH) return `is longer than ${MAX_LENGTH} characters`;
      if (/[\s\p{Cc}\\]/u.test(text)) return 'holds a space, a backslash or a control character; percent-encode it';
      const authority = AUTHORITY.exec(text)?.[1];
      if (authority === undefined) return 'does not start with http:// or https://';
      if (authority.includes('@')) return 'has a user name or password before its host';
      if (!URL.canParse(text)) return 'is not a valid URL';
      const url = new URL(text);
      if (!hosts.some((pattern) => matches(pattern, url))) return `points to ${url.origin}, which is not allowed`;
      const [, written] = /^([\w.-]+|\[[\da-f:]+\])(?::\d+)?$/i.exec(authority) ?? [];
      if (written?.toLowerCase() !== url.hostname) return 'must spell its host plainly, in ASCII, as the list does';
    },
  };
}

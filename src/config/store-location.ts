export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** A PostgreSQL URL or a path, and not the URL of something else. */
export function isStoreLocation(text: string): boolean {
  return isPostgresUrl(text) || !/^(\w{2,}:|:memory:)/.test(text);
}

/**
 * Whether a `#`, `?` or `/` in the password has ended the URL's host early. The URL may then still be valid, with parts
 * of the password as its host or port. The `@` that follows the password shows it.
 */
export function hasUnescapedPassword(url: string): boolean {
  const [, path = '', query = ''] = /\/\/[^/?#]*([^?]*)(.*)/s.exec(url) ?? [];
  // A database's name may hold an `@`, and so may a parameter's value.
  const values = path.startsWith('/') ? /=[^&]*/g : /(?:user|password)=[^&]*/g;
  return /#.*@|@.*[/:]/.test(path) || query.replace(values, '').includes('@');
}

/** The store's location as it may be shown: a URL loses its credentials and its parameters. */
export function shownLocation(location: string): string {
  if (!isPostgresUrl(location)) return location;
  const shown = location.replace(/\?.*/, '').replace(/\/\/.*@/, '//');
  return URL.canParse(shown) && !hasUnescapedPassword(location) ? shown : 'postgres://…';
}

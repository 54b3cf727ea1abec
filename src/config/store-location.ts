export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** A PostgreSQL URL or a path, and not the URL of something else. */
export function isStoreLocation(text: string): boolean {
  return isPostgresUrl(text) || !/^(\w{2,}:|:memory:)/.test(text);
}

/** The store's location as it may be shown: a URL loses its credentials and its parameters. */
export function shownLocation(location: string): string {
  if (!isPostgresUrl(location)) return location;
  const shown = location.replace(/\?.*/, '').replace(/\/\/.*@/, '//');
  // A password with a `?` that was not escaped leaves its beginning where the port would be.
  return URL.canParse(shown) ? shown : 'postgres://…';
}

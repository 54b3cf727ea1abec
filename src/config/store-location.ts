export function isPostgresUrl(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/** A PostgreSQL URL or a path, and not the URL of something else. */
export function isStoreLocation(text: string): boolean {
  return isPostgresUrl(text) || !/^(\w{2,}:|:memory:)/.test(text);
}

/** The store's location as it may be shown: a URL loses its credentials and its parameters. */
export function shownLocation(location: string): string {
  // A parameter may hold an `@`, and a password that was not escaped may hold a `?`.
  return isPostgresUrl(location)
    ? location
        .replace(/\?\w+=.*/, '')
        .replace(/\/\/.*@/, '//')
        .replace(/\?.*/, '')
    : location;
}

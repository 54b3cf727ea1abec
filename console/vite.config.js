import { defineConfig } from 'vite';

export default defineConfig({
  // Relative, so that the console works under whatever path a proxy gives the gateway.
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../dist/public',
    emptyOutDir: true,
    // The content security policy allows no `data:` URL.
    assetsInlineLimit: 0,
    license: { fileName: 'LICENSES.md' },
    reportCompressedSize: false,
    // Libraries mark their files with "use client", which means nothing without server components.
    rolldownOptions: { onwarn: (warning, warn) => warning.code === 'MODULE_LEVEL_DIRECTIVE' || warn(warning) },
  },
});

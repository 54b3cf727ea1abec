// The official filesystem server. Importing it finds it wherever npm has put it, with nothing to download.
import '@modelcontextprotocol/server-filesystem/dist/index.js';

"""One server under priorities, sharing, or an order that looks at job sizes."""

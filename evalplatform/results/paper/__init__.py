"""Tables, figures and text, the same for pages, downloads and reports. No database here either."""

"""One short Streamlit script per page."""
